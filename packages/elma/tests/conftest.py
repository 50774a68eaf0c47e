"""Tiny data sets in each one's true format, and small models."""

import contextlib
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import elma
from elma.cli import main

settings.register_profile("elma", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("elma")

TITAN_HEADER = (
    "frames,label,obj_track_id,top,left,height,width,attributes.Trunk Open,attributes.Motion Status,"
    "attributes.Doors Open,attributes.Communicative,attributes.Complex Contextual,attributes.Atomic Actions,"
    "attributes.Simple Context,attributes.Transporting,attributes.Age"
)
SPLITS = {"train": [1, 2], "val": [3], "test": [4]}
TINY_MODEL = {"samples": 3, "width": 8, "proposal_width": 16, "steps": 2}


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMCAST_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def public_data():
    if "SWARMCAST_TEST_DATA" not in os.environ:
        pytest.skip("SWARMCAST_TEST_DATA is not set")
    return Path(os.environ["SWARMCAST_TEST_DATA"])


@pytest.fixture
def full_disk(capsys):
    """Within the block no file can grow past 500 bytes. `capsys` keeps what is printed out of files."""
    resource = pytest.importorskip("resource")

    @contextlib.contextmanager
    def full_disk():
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return full_disk


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture(scope="session")
def titan_csv():
    """32 steps of a person and a car that share track number 1. The person stops walking after 20."""
    rows = [TITAN_HEADER]
    for step in range(32):
        frame, none = f"{6 * (step + 1):06d}.png", "none of the above"
        action, left = "walking" if step < 20 else "standing", 100.5 + 4 * min(step, 19)
        rows.append(f"{frame},person,1,500,{left},80,30,,,,{none},{none},{action},{none},{none},adult")
        rows.append(f"{frame},vehicle_4_wheeled,1,{400 + step},2600,200,300,closed,moving,closed,,,,,,")
    return "\n".join(rows) + "\n"


@pytest.fixture
def titan_root(titan_csv):
    root = Path("data/titan")
    for split, clips in SPLITS.items():
        write(root / f"dataset/{split}_set.txt", "".join(f"clip_{clip}\n" for clip in clips))
        for clip in clips:
            write(root / f"dataset/titan_0_4/clip_{clip}.csv", titan_csv)
    return root


def jaad_track(label, name, frames, left, **attributes):
    said = "".join(f'<attribute name="{k}">{v}</attribute>' for k, v in {"id": name, **attributes}.items())
    boxes = "".join(
        f'<box frame="{frame}" keyframe="1" occluded="0" outside="0" xbr="{left(frame) + 40}" '
        f'xtl="{left(frame)}" ybr="800.0" ytl="700.0">{said}</box>'
        for frame in frames
    )
    return f'<track label="{label}">{boxes}</track>'


@pytest.fixture
def jaad_root():
    """31 steps of a labelled pedestrian who speeds up, an unlabelled one, one who leaves, and a group."""
    root, frames = Path("data/jaad"), range(93)
    labels = {"action": "walking", "cross": "crossing", "look": "looking"}
    tracks = [
        jaad_track("pedestrian", "a", frames, lambda frame: 100 + frame**2 / 9, **labels),
        jaad_track("ped", "b", frames, lambda frame: 1500 - frame),
        jaad_track("ped", "c", range(15, 45), lambda frame: 900),
        jaad_track("people", "d", frames, lambda frame: 50),
    ]
    car = "".join(f'<frame action="{"stopped" if n < 6 else "accelerating"}" id="{n}" />' for n in frames)
    for split, clips in SPLITS.items():
        names = [f"video_{clip:04d}" for clip in clips]
        write(root / f"split_ids/default/{split}.txt", "\n".join(names) + "\n")
        for name in names:
            write(root / f"annotations/{name}.xml", f"<annotations>{''.join(tracks)}</annotations>")
            write(root / f"annotations_vehicle/{name}_vehicle.xml", f"<vehicle_info>{car}</vehicle_info>")
    return root


@pytest.fixture(scope="session")
def ethucy_txt():
    """Agent 1 walks 0.5 m a step for 22 steps. Agent 2 walks beside it, but is gone after 10."""
    rows = [(step, 1, 0.5 * step, 2.25) for step in range(22)] + [(s, 2, 0.4 * s, -1.5) for s in range(10)]
    return "".join(f"{780 + 10 * step}.0\t{agent}.0\t{x:.2f}\t{y}\n" for step, agent, x, y in sorted(rows))


@pytest.fixture
def ethucy_root(ethucy_txt):
    root = Path("data/ethucy")
    for fold, other in (("eth", "hotel"), ("hotel", "eth")):
        for name in (f"test/biwi_{fold}", f"train/biwi_{other}_train", f"val/biwi_{other}_val"):
            write(root / fold / f"{name}.txt", ethucy_txt)
    return root


@pytest.fixture(scope="session")
def kpf_files():
    """Person 7 walks a pixel a frame from frame 5 to 280, doing several things. Track 8 is a parked car."""
    box = "- {{ geom: {{ id1: {}, id0: 1, ts0: {}, ts1: 0.5, g0: {} , src: truth, }} }}\n".format
    span = "timespan: [{{ tsr0: [{1}, {2}] }}]"
    act = (
        f"- {{{{ act: {{{{ act2: {{{{ {{0}}: 1.0 }}}}, {span}, actors: [{{{{ id1: 7, {span} }}}}] }}}} }}}}\n"
    )
    doing = [
        ("activity_walking", 5, 233),
        ("activity_carrying", 17, 232),
        ("vehicle_moving", 5, 280),
        ("Talking", 233, 240),
        ("Opening", 234, 245),
    ]
    return {
        "geom": '- { meta: "a clip" }\n'
        + box(8, 0, "500 500 700 600")
        + "".join(box(7, frame, f"{frame} 100 {frame + 20} 160") for frame in range(5, 281)),
        "types": '- { meta: "Person 1 instances" }\n'
        "- { types: { id1: 7 , cset3: { Person: 1.0 } } }\n"
        "- { types: { id1: 8 , cset3: { Vehicle: 1.0 } } }\n",
        "activities": "".join(act.format(*activity) for activity in doing),
    }


@pytest.fixture
def actev_root(kpf_files):
    root = Path("data/actev")
    for clip in ("train/VIRAT_S_000001", "train/VIRAT_S_000201", "validate/VIRAT_S_040000"):
        for kind, text in kpf_files.items():
            write(root / f"{clip}.{kind}.yml", text)
    return root


@pytest.fixture
def small_crowd():
    return elma.crowd(train_scenes=3, val_scenes=1, test_scenes=2)


@pytest.fixture
def make_model():
    def make(data, **settings):
        torch.manual_seed(0)
        model = elma.Elma(**TINY_MODEL | settings)
        model.build(model.describe(data))
        return model.eval()

    return make


@pytest.fixture
def run():
    """Run a subcommand of `elma` in this process, and return its folder."""
    count = iter(range(100))

    def run(subcommand, *args):
        folder = Path(f"run-{next(count)}")
        quiet = ["--wandb=disabled", "--trainer.enable_progress_bar=false", "--trainer.accelerator=cpu"]
        assert main([subcommand, f"--run_dir={folder}", *quiet, *map(str, args)]) is None
        return folder

    return run


@pytest.fixture
def fit(run):
    """Train a tiny model for an epoch, and return its best checkpoint."""
    tiny = [f"--model.{name}={value}" for name, value in TINY_MODEL.items()]
    return lambda *args: run("fit", *tiny, "--trainer.max_epochs=1", *args) / "checkpoints/best.ckpt"


@pytest.fixture
def refusal(run, capsys):
    """Run a command that must fail, and return its message."""

    def refusal(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            run(*args)
        assert stop.value.code not in (0, None)
        return capsys.readouterr().err

    return refusal
