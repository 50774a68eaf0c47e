from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import baselines
import eventsynth
import evmap
from evmap import cli, training
from evmap.data.batch import Batch
from evmap.data.filming import film
from trainkit.checkpoint import load_model
from trainkit.errors import UserError

MODELS = {
    "SlowFast": {},
    "MViT": {},
    "MViTv2": {},
    "AEGNN": {},
    "Eventformer-motion": {"encoder": "motion"},
    "Eventformer-fourier": {"encoder": "fourier"},
}
FLOCKS = "--data.train 2 --data.val 1 --data.test 2 --data.strengths [20,40]"


@pytest.fixture(scope="module", autouse=True)
def scratch(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWARMCAST_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.chdir(tmp_path_factory.mktemp("runs"))
        yield


@pytest.fixture(scope="module")
def data():
    return evmap.flocks(2, 1, 2, [20, 40])


def run(line, *more):
    quiet = ["--wandb", "disabled", "--trainer.enable_progress_bar", "false"]
    return training.run([*line.split(), *map(str, more), *quiet])


def built(key, data, **settings):
    torch.manual_seed(0)
    model = getattr(baselines, key.partition("-")[0])(**MODELS[key] | settings)
    model.build(model.describe(data))
    return model


def opening(model, data, name, ticks):
    """Return the example of a sequence's first ticks."""
    source = data.clip(name) if model.reads_events else data.footage(name)
    source = replace(source, labels=replace(source.labels, duration_ms=ticks, polarization=np.nan))
    return model.example(name, source) if model.reads_events else model.unobserved(name, source)


@pytest.fixture(scope="module")
def checkpoints():
    made = {}

    def checkpoint(key):
        if key not in made:
            options = [f"--model.{name}={value}" for name, value in MODELS[key].items()]
            line = f"fit --model baselines.{key.partition('-')[0]} {FLOCKS} --trainer.max_steps 2"
            made[key] = run(line, *options) / "checkpoints/best.ckpt"
        return made[key]

    return checkpoint


@pytest.mark.parametrize(
    ("key", "parameters"),
    [
        ("SlowFast", 33_646_793),
        ("MViT", 36_303_841),
        ("MViTv2", 34_230_913),
        ("AEGNN", 29_841),
        ("Eventformer-fourier", 10_865),
    ],
)
def test_the_published_size_has_its_parameter_count_and_a_gradient_for_each(data, key, parameters):
    # MViT takes no smaller input, and a real step takes it seconds, so only its shapes are followed.
    device = "meta" if key.startswith("MViT") else "cpu"
    model = getattr(baselines, key.partition("-")[0])(size="paper", **MODELS[key])
    with torch.device(device):
        model.network = network = model.make_network(1)
    assert sum(parameter.numel() for parameter in network.parameters()) == parameters
    name, ends = data.sources("train")[0], np.array([8])
    if model.reads_events:
        features, counts = model.observe(data.clip(name).stream, data.usual_scale(), ends)
    else:
        features, counts = model.observe_source(data.footage(name), ends)
        assert features.shape[2:] == (224, 224)
        features = features[..., :32, :32] if key == "SlowFast" else features
    raw = network(torch.tensor(features).to(device), torch.tensor(counts)[None], torch.tensor(ends)).raw
    assert raw.shape == (1, 1, 1)
    raw.sum().backward()
    assert all(parameter.grad is not None for parameter in network.parameters())
    assert device == "meta" or all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize("key", MODELS)
def test_it_can_overfit_a_small_batch(data, key):
    model = built(key, data, targets=["strength"], intervals=False, chunk_ticks=8)
    batch = Batch.of([opening(model, data, name, 8) for name in data.sources("train")])
    optimizer = torch.optim.Adam(model.parameters(), 1e-2 if model.reads_events else 3e-3)
    truth = torch.tensor([20.0, 40.0])  # no one answer is within 30% of both
    for _ in range(200):
        found = torch.cat([timeline["strength"] for _, _, timeline in model.timelines(batch)])
        if (found / truth - 1).abs().max() < 0.05:
            return
        optimizer.zero_grad()
        (found / truth).log().square().mean().backward()
        optimizer.step()
    pytest.fail(f"It still answers {found}.")


@pytest.mark.parametrize("key", MODELS)
def test_a_prediction_depends_on_the_past_alone(data, key):
    model, name = built(key, data, chunk_ticks=8).eval(), data.sources("train")[0]
    for parameter in model.parameters():  # a head that starts at zero would hide everything
        parameter.data += 0.1 * torch.randn_like(parameter)
    if model.reads_events:
        clip = data.clip(name)
        later = np.arange(len(clip.stream.address)) >= clip.stream.before(16_000)
        stream = replace(clip.stream, address=np.where(later, clip.stream.address // 2, clip.stream.address))
        examples = [model.example(name, source) for source in (clip, replace(clip, stream=stream))]
    else:
        footage = data.footage(name)
        positions = footage.run.positions.copy()
        positions[16:] /= 2
        changed = replace(footage, run=replace(footage.run, positions=positions))
        examples = [model.unobserved(name, source) for source in (footage, changed)]
    with torch.no_grad():
        original, other = (model(Batch.of([example])).raw[0] for example in examples)
    torch.testing.assert_close(original[:2], other[:2], rtol=1e-5, atol=1e-6)  # the rows of 8 and 16 ms
    assert (original[2] - other[2]).abs().max() > 1e-4


@pytest.mark.parametrize("key", MODELS)
def test_a_checkpoint_gives_the_same_timelines_from_the_command_and_from_python(data, checkpoints, key):
    folder = run("test --ckpt_path", checkpoints(key))
    model = load_model(checkpoints(key), evmap.SwarmTask)
    assert pd.read_csv(folder / "results.csv")["predictor"][0] == key.partition("-")[0]
    with torch.no_grad():
        batch = Batch.of([model.read(data, name) for name in data.sources("test")])
        expected = torch.cat([timeline["strength"] for _, _, timeline in model.timelines(batch)])
    written = pd.read_csv(folder / "predictions.csv")
    assert written["strength"].tolist() == pytest.approx(expected.tolist(), rel=1e-5)
    assert set(written["true_strength"]) == {20, 40}
    assert written["t_ms"].min() <= 8


@pytest.mark.parametrize("name", ["SlowFast", "AEGNN", "Eventformer"])
def test_it_trains_on_boids_in_mixed_precision_without_auxiliary_labels(name):
    data = "--data boids --data.switch never --data.train 2 --data.val 1 --model.targets [interacting]"
    folder = run(f"fit --model baselines.{name} {data} --trainer.max_steps 1 --trainer.precision bf16-mixed")
    model = load_model(folder / "checkpoints/best.ckpt", evmap.SwarmTask)
    assert model.targets.names == ["interacting"]
    assert not model.auxiliary


def test_a_frame_model_refuses_what_has_no_frames(data, checkpoints, capsys):
    eventsynth.write("flock.h5", film(data.footage(data.sources("test")[0]).run, 0))
    with pytest.raises(SystemExit):
        cli.main(["analyze", "flock.h5", "--ckpt_path", str(checkpoints("SlowFast"))])
    assert "SlowFast reads the frames of simulated runs" in capsys.readouterr().err
    pd.DataFrame({"file": ["flock.h5"], "strength": [2], "split": ["test"]}).to_csv("labels.csv", index=False)
    for line, expected in (
        ("--data recordings --data.root .", "recordings data has only events"),
        ("--data.noise 0.1", "would not see"),
    ):
        with pytest.raises(SystemExit):
            run(f"test {line} --ckpt_path", checkpoints("SlowFast"))
        assert expected in capsys.readouterr().err


def test_a_sequence_needs_a_window():
    with pytest.raises(UserError, match=r"model\.windows is 0"):
        baselines.AEGNN(windows=0)


def test_aegnn_analyses_a_recording(data, checkpoints):
    events = film(data.footage(data.sources("test")[0]).run, 0)
    timeline = evmap.Predictor(checkpoints("AEGNN")).predict(events)
    assert len(timeline) > 1
    assert timeline["strength"].notna().all()
