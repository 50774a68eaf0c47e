import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image, ImageDraw

import elma
from elma.augment import augment
from elma.features import Backbone
from elma.features_command import main
from trainkit.checkpoint import load_model
from trainkit.errors import UserError

TINY = "test_resnet"
PRETRAINED = "resnet18.a1_in1k"
SIZE = (192, 96)


@pytest.fixture
def untrained(monkeypatch):
    """Give timm's architectures seeded random weights and a small input, so that nothing is downloaded."""
    create = timm.create_model

    def create_untrained(name, pretrained, **settings):
        torch.manual_seed(0)
        return create(name, pretrained_cfg_overlay={"input_size": (3, 32, 32)}, **settings)

    monkeypatch.setattr(timm, "create_model", create_untrained)


def draw(image, left, walking, rng):
    """A figure in a 32×64 box: striding with its arms out, or upright. Its shade and jitter are random."""
    pen, x, shade = ImageDraw.Draw(image), left + 16 + rng.integers(-2, 3), tuple(rng.integers(150, 256, 3))
    reach = rng.integers(10, 14) if walking else rng.integers(1, 3)
    pen.ellipse([x - 5, 18, x + 5, 28], fill=shade)
    pen.line([x, 28, x, 54], fill=shade, width=4)
    for side in (-reach, reach):
        pen.line([x, 32, x + side, 48], fill=shade, width=3)
        pen.line([x, 54, x + side, 78], fill=shade, width=3)


def film(clips):
    """Write JAAD clips of four people who stay in place, and swap actions from one clip to the next.

    In an even number of clips, only the picture shows who does what.
    """
    root, rng = Path("data/jaad"), np.random.default_rng(0)
    for folder in ("annotations", "annotations_vehicle", "split_ids/default"):
        (root / folder).mkdir(parents=True)
    for split, count in clips.items():
        names = [f"{split}_{number}" for number in range(count)]
        (root / f"split_ids/default/{split}.txt").write_text("\n".join(names))
        for number, name in enumerate(names):
            walking, tracks = (np.arange(4) + number) % 2 == 0, ""
            for person in range(4):
                action = (
                    f'<attribute name="action">{"walking" if walking[person] else "standing"}</attribute>'
                )
                corners = f'xtl="{48 * person}" xbr="{48 * person + 32}" ytl="16" ybr="80"'
                boxes = "".join(f'<box frame="{frame}" {corners}>{action}</box>' for frame in range(90))
                tracks += f'<track label="pedestrian">{boxes}</track>'
            (root / f"annotations/{name}.xml").write_text(f"<annotations>{tracks}</annotations>")
            (root / f"annotations_vehicle/{name}_vehicle.xml").write_text("<vehicle_info/>")
            (root / f"images/{name}").mkdir(parents=True)
            for frame in range(0, 90, 3):
                image = Image.new("RGB", SIZE, tuple(rng.integers(0, 60, 3)))
                for person in range(4):
                    draw(image, 48 * person, walking[person], rng)
                image.save(root / f"images/{name}/{frame:05d}.png")
    return root


@pytest.fixture
def filmed(untrained):
    return film({"train": 1, "val": 1, "test": 1})


def extract(data="jaad", *args, backbone=TINY):
    main(["--data", data, "--backbone", backbone, *args])


def refused(capsys, *args, **settings):
    with pytest.raises(SystemExit, match="1"):
        extract(*args, **settings)
    return capsys.readouterr().err


def write_video(path, images):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264rgb", rate=30, options={"crf": "0", "preset": "ultrafast"})
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt = images[0].size, "rgb24"
        for image in (*map(av.VideoFrame.from_image, images), None):
            video.mux(stream.encode(image))


def trained_scores(backbone, fit, run):
    """Return the test mAP of a model that was trained on the features, and its checkpoint."""
    extract(backbone=backbone)
    data = ["--data=jaad", f"--data.features={backbone}"]
    longer = ["--trainer.max_epochs=12", "--trainer.check_val_every_n_epoch=12", "--model.learning_rate=0.15"]
    checkpoint = fit(*data, *longer)
    table = pd.read_csv(run("test", "--ckpt_path", checkpoint) / "results.csv", index_col="predictor")
    return table.loc["ELMA", "mAP"], checkpoint


def test_a_model_tells_actions_apart_that_show_only_in_the_picture(untrained, fit, run, refusal):
    film({"train": 2, "val": 1, "test": 2})
    precision, checkpoint = trained_scores(TINY, fit, run)
    assert precision > 90  # guessing gives about 50
    assert load_model(checkpoint, elma.ForecastTask).schema.backbone == TINY
    assert f"observes {TINY}, not other" in refusal(
        "test", "--ckpt_path", checkpoint, "--data.features=other"
    )


@pytest.mark.realdata
def test_a_pretrained_backbone_tells_the_actions_apart(public_data, fit, run, monkeypatch):
    # The boxes have few pixels, and the usual input of 224×224 would only take twelve times as long.
    small = partial(timm.create_model, pretrained_cfg_overlay={"input_size": (3, 64, 64)})
    monkeypatch.setattr(timm, "create_model", small)
    try:
        Backbone(PRETRAINED)
    except UserError as error:
        pytest.skip(str(error))
    film({"train": 2, "val": 1, "test": 2})
    assert trained_scores(PRETRAINED, fit, run)[0] > 90


def test_a_forecast_from_features_ignores_the_true_labels(filmed, make_model):
    extract()
    data = elma.jaad(features=TINY)
    model, past = make_model(data), next(iter(data.test_dataloader())).past
    one, other = (model.sample(replace(past, actions=a), seed=0)[0] for a in (past.actions, 1 - past.actions))
    assert torch.equal(one.actions, other.actions)


def test_features_are_standardised_by_the_training_split_and_never_mirrored(filmed):
    extract()
    data = elma.jaad(features=TINY)
    features = data.dataset("train")[0]["features"].reshape(4 * 30, -1)
    assert np.abs(features.mean(0)).max() < 1e-3
    assert features.std() == pytest.approx(1, abs=1e-3)
    positions = augment(data.collate([data.dataset("train")[0]] * 20), data.schema).past.positions
    assert (positions[0::4, 0, 0] < positions[1::4, 0, 0]).all()


def test_a_video_gives_the_features_of_its_frames(filmed):
    extract()
    expected = elma.jaad(features=TINY).dataset("test")[0]["features"]
    for folder in (filmed / "images").iterdir():
        frames = [
            (Image.open(path).convert("RGB"), *[Image.new("RGB", SIZE)] * 2)
            for path in sorted(folder.iterdir())
        ]
        write_video(Path(f"clips/{folder.name}.mp4"), [image for three in frames for image in three])
    shutil.rmtree("cache")
    extract("jaad", "--frames", "clips")
    np.testing.assert_allclose(elma.jaad(features=TINY).dataset("test")[0]["features"], expected, atol=1e-3)


def test_a_box_shows_its_own_pixels_even_over_the_edge(untrained):
    image = Image.new("RGB", SIZE, "blue")
    image.paste("red", (0, 0, 40, 96))
    Path("clip").mkdir()
    image.save("clip/0.png")
    boxes = np.array([[5, 5, 30, 60], [-50, -50, 30, 60], [100, 5, 130, 60], [110, 9, 110, 9.0]])
    red, over_the_edge, blue, point = Backbone(TINY).describe(Path("clip"), np.zeros(4, int), boxes).tolist()
    assert red == over_the_edge != blue == point


def test_titans_images_and_actevs_videos_are_found(untrained, titan_root, titan_csv, actev_root):
    image = Image.new("RGB", (320, 180))
    for path in titan_root.rglob("clip_*.csv"):
        path.write_text(titan_csv.replace(",500,", ",50,").replace(",2600,200,300,", ",9,-600,30,"))
        (folder := titan_root / f"dataset/images_anonymized/{path.stem}/images").mkdir(parents=True)
        for frame in range(6, 193, 6):
            image.save(folder / f"{frame:06d}.jpg")
    write_video(Path("clip.mp4"), [image] * 270)
    for path in actev_root.rglob("*.geom.yml"):
        (actev_root / "videos").mkdir(exist_ok=True)
        shutil.copy("clip.mp4", actev_root / "videos" / path.name.replace("geom.yml", "mp4"))
    for name, shape in (("titan", (2, 30, 96)), ("actev", (1, 20, 96))):
        extract(name)
        assert getattr(elma, name)(features=TINY).dataset("test")[0]["features"].shape == shape


def test_a_run_resumes_and_repeats_only_clips_whose_frames_or_boxes_changed(filmed, capsys):
    last = filmed / "images/test_0/00087.png"
    kept = last.read_bytes()
    last.write_bytes(kept[:100])
    assert "00087.png cannot be read" in refused(capsys)
    last.write_bytes(kept)
    extract()
    assert "1 clips done now, 2 before" in capsys.readouterr().out

    Image.new("RGB", SIZE).save(last)
    boxes = filmed / "annotations/val_0.xml"
    boxes.write_text(boxes.read_text().replace('ytl="16"', 'ytl="6"'))
    with pytest.raises(UserError, match=f"val_0.*`elma features --data jaad .*--backbone {TINY}`"):
        elma.jaad(features=TINY).dataset("val")
    extract()
    assert "2 clips done now, 1 before" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "pass --frames FOLDER"),
        (lambda path: path.with_suffix("").mkdir(), "no image of frame 0"),
        (lambda path: path.write_text("#EXTM3U"), "not a readable MP4"),
        (lambda path: write_video(path, [Image.new("RGB", SIZE)] * 10), "ends before frame 12"),
        (lambda path: write_video(path, [Image.new("RGB", (96, 48))] * 90), "outside the 96×48 frames"),
    ],
)
def test_unusable_frames_are_refused_with_the_cause(make, message, filmed, capsys):
    shutil.rmtree(filmed / "images/train_0")
    make(filmed / "images/train_0.mp4")
    assert message in refused(capsys)


def test_ctrl_c_keeps_the_finished_clips_and_no_part_of_another(filmed, capsys, monkeypatch):
    save, calls = np.savez, iter(range(3))

    def interrupted(out, **arrays):
        save(out, **arrays)
        if next(calls):
            raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(SystemExit, match="130"):
        extract()
    monkeypatch.setattr(np, "savez", save)
    assert capsys.readouterr().err == "elma features: interrupted\n"
    extract()
    assert "2 clips done now, 1 before" in capsys.readouterr().out


def test_a_full_disk_is_reported_and_damaged_features_are_made_again(filmed, capsys, full_disk):
    with full_disk():
        assert "File too large" in refused(capsys)
    extract()
    entry = next(Path("cache").glob("elma-features*/*.npz"))
    entry.write_bytes(entry.read_bytes()[:-100])
    extract()
    assert "1 clips done now, 2 before" in capsys.readouterr().out


def test_an_unknown_backbone_and_a_missing_extra_are_named(filmed, capsys, monkeypatch):
    assert "'resnet19' cannot be loaded" in refused(capsys, backbone="resnet19")
    monkeypatch.delitem(sys.modules, "elma.features")
    monkeypatch.setitem(sys.modules, "timm", None)
    assert "needs timm, which the `features` extra brings" in refused(capsys)
