import io
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import elma
from elma import forecaster as forecaster_module
from elma.cli import main
from elma.schema import Protocol, Schema
from elma.table import name_actions
from elma.trivial import carry_on
from trainkit import record
from trainkit.errors import UserError

PROTOCOL = Protocol("ground", "m", 2.5, 10, 8, 12, ("action",))
SCHEMA = Schema(PROTOCOL, (("action", "$\\x$"), ("action", "=Walk")), 0.3, (0, 0), 5, (0.5, 0.5))


class Straight(elma.ForecastTask):
    """Constant velocity, and the same one unit further along y with a quarter of the weight."""

    predictors = ("straight",)

    def build_networks(self):
        pass

    def losses(self, batch):
        return {}

    def forecast(self, past):
        plain = carry_on(past, 12)
        positions = plain.positions + torch.tensor([[[0, 0]], [[0, 1]]])
        weights = plain.weights * torch.tensor([0.75, 0.25])
        return (elma.Forecast(positions, plain.actions.expand(-1, 2, -1, -1), weights),)


def save(model, schema=SCHEMA, **changes):
    facts = record.plain(asdict(replace(schema, protocol=replace(schema.protocol, **changes))))
    model.build(facts)
    entry = dict.fromkeys(record.Record.__required_keys__) | {"model": record.spec_of(model), "facts": facts}
    torch.save({record.KEY: entry, "state_dict": model.state_dict()}, "model.ckpt")
    return "model.ckpt"


@pytest.fixture
def straight():
    return elma.Forecaster(save(Straight()))


def walkers(fps=30, names=("a", "b"), speed=1.25):
    """Agents who walk along x for four seconds, two metres apart, from frame 500."""
    frame, agent = np.indices((round(4 * fps), len(names))).reshape(2, -1)
    table = {
        "frame": 500 + frame,
        "agent": np.array(names)[agent],
        "x": speed * frame / fps,
        "y": 2.0 * agent,
    }
    return pd.DataFrame(table)


@pytest.mark.parametrize("fps", [30, 29.97, 24, 2.5, 1])
def test_futures_lie_on_the_line_at_the_tables_own_frames(fps, straight):
    tracks = walkers(fps).eval("x = x + 5412345")
    futures = straight.forecast(tracks, fps=fps, samples=1)
    assert list(futures) == ["sample", "weight", "frame", "agent", "x", "y", "action"]
    assert futures["frame"].dtype.kind == ("f" if fps == 1 else "i")
    assert futures["frame"].max() == pytest.approx(tracks["frame"].max() + 4.8 * fps, abs=0.5)
    assert futures["x"].tolist() == pytest.approx(5412345 + 1.25 * (futures["frame"] - 500) / fps, abs=1e-3)
    assert futures["y"].tolist() == [0] * 12 + [2] * 12


@pytest.mark.parametrize("start", [100.0, pd.Timestamp("2024-05-31 12:00", tz="Asia/Tokyo")])
@pytest.mark.parametrize("dropped", [[], ["frame"]])
def test_a_time_column_gives_the_rate_and_is_continued(start, dropped, straight):
    unit = pd.Timedelta(seconds=1) if isinstance(start, pd.Timestamp) else 1
    tracks = walkers(10).assign(time=lambda table: start + (table.frame - 500) / 10 * unit)
    futures = straight.forecast(tracks.drop(columns=dropped), samples=1).query("agent == 'a'")
    seconds = 3.9 + 0.4 * np.arange(1, 13)
    assert ((futures["time"] - start) / unit).tolist() == pytest.approx(seconds)
    assert futures["x"].tolist() == pytest.approx(1.25 * seconds, abs=1e-3)
    assert futures["frame"].tolist() == pytest.approx(10 * seconds + 500 * (not dropped))


@pytest.mark.parametrize(("samples", "weights"), [(1, [1]), (2, [0.75, 0.25]), (3, [3 / 7, 1 / 7, 3 / 7])])
def test_weights_add_up_to_one_for_any_number_of_samples(samples, weights, straight):
    futures = straight.forecast(walkers(), 30, samples).query("agent == 'a' and frame == frame.max()")
    assert futures["weight"].tolist() == pytest.approx(weights)


def test_order_names_and_other_scenes_never_change_a_forecast():
    forecaster = elma.Forecaster(save(elma.Elma(samples=3, width=8, proposal_width=16, steps=1)))
    tracks = walkers(names=(2, 10, 7)).assign(scene="s")
    alone = forecaster.forecast(tracks, 30, samples=5)
    renamed = {2: 9, 10: 1, 7: 5}
    mixed = pd.concat([walkers(names=(1, 2), speed=2).assign(scene="a"), tracks.replace({"agent": renamed})])
    again = forecaster.forecast(mixed.sample(frac=1, random_state=0), 30, samples=5).query("scene == 's'")
    again = again.replace({"agent": {new: old for old, new in renamed.items()}})
    pd.testing.assert_frame_equal(again.sort_values(["sample", "agent", "frame"], ignore_index=True), alone)
    assert not alone.equals(forecaster.forecast(tracks, 30, samples=5, seed=1))


@pytest.mark.parametrize("speed", [0, 8])
def test_people_may_stand_or_run(speed, straight):
    assert straight.forecast(walkers(speed=speed), 30)["x"].max() == pytest.approx(
        speed * (119 / 30 + 4.8), abs=0.01
    )


@pytest.mark.parametrize(("factor", "heading"), [(50, "x"), (1e-5, "x"), (3.28, "x (ft)")])
def test_another_unit_is_refused_until_its_scale_is_given(factor, heading, straight):
    tracks = walkers().eval(f"x = x * {factor}\ny = y * {factor}").rename(columns={"x": heading})
    with pytest.raises(UserError, match="--scale"):
        straight.forecast(tracks, 30)
    futures = straight.forecast(tracks, 30, scale=1 / factor)
    assert (futures["x"] / factor).tolist() == pytest.approx(straight.forecast(walkers(), 30)["x"], abs=0.01)


def test_a_model_without_a_rate_counts_in_frames():
    futures = elma.Forecaster(save(Straight(), rate_hz=0, frame_step=5)).forecast(walkers(), samples=1)
    assert sorted(set(futures["frame"])) == list(range(624, 680, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "rate of the table is unknown"),
        ({"fps": 30, "samples": 1001}, "from 1 to 1,000"),
        ({"fps": 30, "samples": 5}, "more than 100 rows"),
        ({"fps": 30, "scale": 0}, "scale is 0"),
    ],
)
def test_what_cannot_be_forecast_is_refused(options, message, straight, monkeypatch):
    monkeypatch.setattr(forecaster_module, "MOST_FUTURE_ROWS", 100)
    with pytest.raises(UserError, match=message):
        straight.forecast(walkers(), **options)


def test_a_cameras_model_is_refused():
    with pytest.raises(UserError, match="boxes in a camera's image"):
        elma.Forecaster(save(Straight(), view="camera"))


def test_overlapping_actions_are_all_named():
    schema = replace(SCHEMA, protocol=replace(PROTOCOL, overlapping=True))
    shares = torch.tensor([[0.9, 0.6], [0.1, 0.3], [0.9, 0.9]])
    names = name_actions(shares, torch.tensor([[True] * 2, [True] * 2, [False] * 2]), schema)
    assert names["action"].tolist() == ["$\\x$|=Walk", "=Walk", ""]


def test_the_command_keeps_names_as_text_and_overwrites_only_on_request(capsys):
    walkers(names=("007", "NA", "=1+1", "$\\y$")).assign(action="=walk").to_csv("a.csv")
    command = ["forecast", "a.csv", "--fps=30", "--ckpt_path", save(Straight())]
    main([*command, "--plot=a.png"])
    futures = pd.read_csv("a.futures.csv", dtype=str, keep_default_na=False)
    assert set(futures["agent"]) == {"007", "NA", "'=1+1", "$\\y$"}
    assert set(futures["action"]) == {"'=Walk"}
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    for more, message in (([], "--overwrite"), (["--out=a.csv", "--overwrite"], "tracks itself")):
        with pytest.raises(SystemExit, match="1"):
            main([*command, *more])
        assert message in capsys.readouterr().err
    main([*command, "--overwrite", "--samples=1"])
    assert len(pd.read_csv("a.futures.csv")) == 4 * 12


def test_the_plot_shows_each_scenes_history_samples_and_actions(straight):
    tracks = pd.concat([walkers().assign(scene=name, action="$\\x$") for name in ("$\\s$", "t")])
    figure = elma.plot_futures(tracks, straight.forecast(tracks, 30, samples=2))
    figure.savefig(io.BytesIO(), dpi=20)
    panel = figure.axes[1]
    assert [text.get_text() for text in panel.get_legend().texts] == ["a: $\\x$", "b: $\\x$"]
    assert panel.lines[0].get_xdata()[-1] == pytest.approx(1.25 * 119 / 30)
    likelier, other = panel.collections[0].get_colors()[:, 3]
    assert likelier > other


def test_help_needs_no_pandas_and_a_bad_table_no_torch():
    walkers().to_csv("a.csv")
    script = """
import contextlib, sys
from elma.cli import main
for argument, heavy in (("--help", "pandas"), ("a.csv", "torch")):
    with contextlib.suppress(SystemExit):
        main(["forecast", argument])
    assert heavy not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--fps" in done.stderr


def test_help_lists_every_command_and_another_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["guess"])
    listed = {line.split()[0] for line in capsys.readouterr().err.splitlines() if line.startswith("  ")}
    assert listed == {"forecast", "fit", "validate", "test", "predict", "features"}
