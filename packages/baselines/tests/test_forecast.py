from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import baselines
from baselines.forecast.baseline import Baseline
from baselines.forecast.next import SIZES, FocalDecoder
from baselines.forecast.titan import LEAST_SCALE, gaussian_nll
from elma.batch import Batch, Tracks
from elma.cli import main
from elma.schema import Protocol, Schema

NAMES = ["MLP", "ElmaNE", "CVAE", "CGAN", "Next", "TITAN"]
EVERY_MODEL = pytest.mark.parametrize("name", NAMES)
PAPER = {"MLP": {}, "Next": {"size": "paper"}, "TITAN": {"size": "paper"}}
PAPER |= {name: {"width": 512, "layers": 2, "stride": 1} for name in ("ElmaNE", "CVAE", "CGAN")}

CLASSES = (("gait", "stand"), ("gait", "walk"), ("phone", "yes"))
CAMERA = Schema(Protocol("camera", "px", 10, 1, 4, 4, ("gait", "phone"), ("speed",)), CLASSES, 5, (0, 0), 100)
SCHEMAS = {
    "camera": CAMERA,
    "features": replace(CAMERA, feature_width=6),
    "ground": Schema(Protocol("ground", "m", 2.5, 1, 4, 4, ()), (), 5, (0, 0), 100),
}


def make_model(name, schema, **options):
    torch.manual_seed(0)
    model = getattr(baselines, name)(**options)
    model.build(asdict(schema))
    return model


def make_batch(schema, window=(0, 0, 0, 1, 1, 2)):
    """Agents that turn and change their actions when the future starts. Some have gaps, or no labels."""
    torch.manual_seed(1)
    agents, classes = len(window), len(schema.classes)
    present = torch.ones(agents, 8, dtype=torch.bool)
    present[1:2, :2] = present[2:3, 6:] = present[3:4, 5] = False
    labelled = present[..., None].repeat(1, 1, classes)
    labelled[4:5] = False

    def halves(width):
        return torch.randn(agents, 2, width).repeat_interleave(4, dim=1)

    series = {
        "positions": 50 * torch.randn(agents, 1, 2) + 5 * halves(2).cumsum(1),
        "sizes": (20 + halves(2)) * (schema.protocol.view == "camera"),
        "cues": halves(len(schema.protocol.cues)),
        "features": halves(schema.feature_width),
        "actions": (halves(classes) > 0).float() * labelled,
    }
    series = {name: values * present[..., None] for name, values in series.items()}
    series |= {"present": present, "labelled": labelled}
    past, future = (
        Tracks(**{name: values[:, steps] for name, values in series.items()}, window=torch.tensor(window))
        for steps in (slice(4), slice(4, None))
    )
    names = np.arange(agents).astype(str)
    return Batch(past, future, torch.arange(agents), names, names, np.full(agents, 3))


def select(tracks, agents):
    return Tracks(**{name: tensor[agents] for name, tensor in vars(tracks).items()})


@EVERY_MODEL
def test_a_small_batch_is_overfitted(name):
    model, batch = make_model(name, CAMERA), make_batch(CAMERA)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, betas=(0.8, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, total_iters=70)

    def error():
        misses = (model.sample(batch.past, 0)[0].positions - batch.future.positions[:, None]).norm(dim=-1)
        return misses[batch.scored].mean(2).amin(1).mean()

    before = error()
    for _ in range(70):
        optimizer.zero_grad()
        sum(model.losses(batch).values()).backward()
        optimizer.step()
        schedule.step()
    assert error() < 0.15 * before
    if name != "TITAN":
        said = model.sample(batch.past, 0)[0].mean_actions() > 0.5
        assert (said == batch.future.actions)[batch.future.labelled].all()


@EVERY_MODEL
def test_the_published_size_takes_a_step_that_lowers_its_loss(name):
    model, batch = make_model(name, CAMERA, **PAPER[name]), make_batch(CAMERA, window=(0, 0))

    def loss():
        torch.manual_seed(0)
        return sum(model.losses(batch).values())

    before = loss()
    before.backward()
    torch.optim.SGD(model.parameters(), 1e-3).step()
    with torch.no_grad():
        assert loss() < before
    assert all(weight.grad is not None for weight in model.parameters())


@EVERY_MODEL
@pytest.mark.parametrize("kind", SCHEMAS)
@pytest.mark.parametrize(("window", "mixed"), [((0, 0, 0, 1, 1, 2), True), ((0,), False)])
def test_every_weight_gets_a_finite_gradient_as_ddp_needs(name, kind, window, mixed):
    model, batch = make_model(name, SCHEMAS[kind]), make_batch(SCHEMAS[kind], window)
    with torch.autocast("cpu", enabled=mixed):
        loss = sum(model.losses(batch).values())
        (forecast,) = model.sample(batch.past, 0)
    loss.backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())
    samples = 20 if name in ("MLP", "CVAE", "CGAN") else 1
    assert forecast.positions.shape == (len(window), samples, 4, 2)
    assert forecast.actions.shape == (len(window), samples, 4, len(SCHEMAS[kind].classes))
    assert forecast.positions.dtype == torch.float32
    torch.testing.assert_close(forecast.weights.sum(1), torch.ones(len(window)))


@EVERY_MODEL
def test_the_future_changes_no_forecast(name):
    model, batch = (
        make_model(name, CAMERA, **({"size": "paper"} if name == "Next" else {})),
        make_batch(CAMERA),
    )
    other = replace(batch, future=select(batch.future, [5, 4, 3, 2, 1, 0]))
    assert model.eval().predict_step(batch, 0).equals(model.predict_step(other, 0))


@EVERY_MODEL
@pytest.mark.parametrize("kind", ["camera", "ground"])
def test_the_order_of_agents_and_the_other_windows_change_no_forecast(name, kind, monkeypatch):
    model, past = make_model(name, SCHEMAS[kind]).eval(), make_batch(SCHEMAS[kind]).past
    # Codes are independent draws, so the distributions are equal if equal codes give equal futures.
    codes = torch.randn(6, 20, 8)

    def forecast(agents):
        if name in ("CVAE", "CGAN"):
            monkeypatch.setattr(model.generator, "noise", lambda *_: codes[agents])
        return vars(model.forecast(select(past, agents))[0])

    expected = {field: values[[2, 0, 1]] for field, values in forecast(list(range(6))).items()}
    torch.testing.assert_close(forecast([2, 0, 1]), expected, atol=1e-4, rtol=0)


@EVERY_MODEL
def test_all_but_the_mlp_see_their_neighbours(name):
    model, past = make_model(name, CAMERA).eval(), make_batch(CAMERA).past
    moved = past.positions.clone()
    moved[2] = moved[0] + 3
    one, other = (
        model.sample(version, 0)[0].positions[0] for version in (past, replace(past, positions=moved))
    )
    assert torch.equal(one, other) == (name == "MLP")


@pytest.mark.parametrize(("loss", "other"), [("generator", "discriminator"), ("discriminator", "generator")])
def test_each_adversarial_loss_trains_only_its_own_network(loss, other):
    model = make_model("CGAN", CAMERA)
    model.losses(make_batch(CAMERA))[loss].backward()
    assert all(weight.grad.any() for weight in getattr(model, loss).parameters())
    assert all(weight.grad is None for weight in getattr(model, other).parameters())


def test_focal_attention_is_a_softmax_over_encoders_of_softmaxes_over_steps():
    decoder, encoded, inputs = FocalDecoder(SIZES["small"]), torch.randn(1, 3, 5, 32), []
    decoder.cell.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    decoder(encoded, torch.zeros(1, 32), torch.zeros(1, 2), 1, None)
    match = torch.cosine_similarity(encoded[0, 0, -1], encoded[0], dim=-1)
    expected = torch.einsum("j,jt,jtd->d", match.amax(1).softmax(0), match.softmax(1), encoded[0])
    torch.testing.assert_close(inputs[0][0, -32:], expected)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(values=st.lists(st.floats(-2, 2), min_size=7, max_size=7))
def test_titans_loss_is_scipys_bivariate_gaussian(values):
    (a, b), rho = LEAST_SCALE + np.exp(values[2:4]), 0.99 * np.tanh(values[4])
    expected = stats.multivariate_normal(values[:2], [[a * a, rho * a * b], [rho * a * b, b * b]])
    result = gaussian_nll(*torch.tensor(values, dtype=torch.float64).split([5, 2]))
    assert float(result) == pytest.approx(-expected.logpdf(values[5:]))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMCAST_CACHE", str(tmp_path / "cache"))

    def run(subcommand, *args):
        quiet = ["--wandb=disabled", "--trainer.enable_progress_bar=false", "--trainer.accelerator=cpu"]
        main([subcommand, f"--run_dir={tmp_path / subcommand}", *quiet, *args])
        return tmp_path / subcommand

    return run


@EVERY_MODEL
def test_a_checkpoint_from_the_command_scores_as_it_did_in_training(name, run):
    data = ["--data.train_scenes=2", "--data.val_scenes=1", "--data.batch_size=8"]
    fitted = run("fit", f"--model=baselines.{name}", *data, "--trainer.max_steps=2")
    path = fitted / "checkpoints/best.ckpt"
    checkpoint = torch.load(path, weights_only=True)
    assert checkpoint["global_step"] == checkpoint["lr_schedulers"][0]["last_epoch"] == 2
    table = pd.read_csv(run("validate", f"--ckpt_path={path}") / "results.csv", index_col="predictor")
    (best,) = (state["best_model_score"] for state in checkpoint["callbacks"].values() if state["monitor"])
    assert table.index[0] == getattr(baselines, name).label
    assert table["minADE"].iloc[0] == pytest.approx(float(best))


def test_a_model_of_one_s_own_may_have_a_setting_of_zero():
    class Own(Baseline):
        label = "own"
        forecast = losses = build_networks = lambda *_: None

        def __init__(self, dropout=0.0):
            super().__init__()
            self.save_hyperparameters()

    model = Own()
    model.build(asdict(CAMERA))
    assert model.schema == CAMERA


def test_an_impossible_setting_is_named(run, capsys):
    with pytest.raises(SystemExit):
        run("fit", "--model=baselines.CGAN", "--model.variety=0", "--data.train_scenes=1")
    assert "model.variety is 0" in capsys.readouterr().err
