import errno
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
from trainkit.results import write_csv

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
    entry = {
        "format": record.FORMAT_VERSION,
        "seed": None,
        "model": record.spec_of(model),
        "data": record.spec_of(elma.tracks()),
        "trainer": dict.fromkeys(record.SCHEDULE),
        "facts": facts,
        "trained_on": [],
    }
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


@pytest.mark.parametrize(("samples", "weights"), [(1, [1]), (2, [0.75, 0.25]), (3, [0.375, 0.25, 0.375])])
def test_weights_add_up_to_one_and_a_repeated_future_shares_its_own(samples, weights, straight):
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


@pytest.mark.parametrize(("factor", "heading"), [(50, "x"), (1e-5, "x"), (2, "x (px)")])
def test_another_unit_is_refused_until_its_scale_is_given(factor, heading, straight):
    tracks = walkers().eval(f"x = x * {factor}\ny = y * {factor}").rename(columns={"x": heading})
    with pytest.raises(UserError, match="--scale"):
        straight.forecast(tracks, 30)
    futures = straight.forecast(tracks, 30, scale=1 / factor)
    assert (futures["x"] / factor).tolist() == pytest.approx(straight.forecast(walkers(), 30)["x"], abs=0.01)


@pytest.mark.parametrize(("unit", "factor"), [("cm", 100), ("ft", 1 / 0.3048)])
def test_a_length_that_the_heading_names_is_converted(unit, factor, straight):
    tracks = walkers().eval(f"x = x * {factor}\ny = y * {factor}").rename(columns={"y": f"y ({unit})"})
    futures, in_metres = (straight.forecast(table, 30)[["x", "y"]] for table in (tracks, walkers()))
    np.testing.assert_allclose(futures / factor, in_metres, atol=0.01)


def test_fewer_samples_are_elmas_first_and_more_keep_each_agents_probabilities():
    forecaster = elma.Forecaster(save(elma.Elma(samples=3, width=8, proposal_width=16, steps=1)))
    few, usual, more = (forecaster.forecast(walkers(), 30, samples=count) for count in (2, 3, 5))
    pd.testing.assert_frame_equal(
        few.drop(columns="weight"), usual.query("sample < 2").drop(columns="weight")
    )
    expected, found = (
        table.eval("x = x * weight").groupby(["agent", "frame"])[["x", "weight"]].sum()
        for table in (usual, more)
    )
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_gaps_absent_agents_and_unknown_actions_are_remarked_on(straight, caplog):
    tracks = walkers().assign(action="hop").query("frame != 550 and (agent == 'a' or frame < 600)")
    assert set(straight.forecast(tracks, 30)["agent"]) == {"a"}
    for remark in ("Gaps in tracks: 2", "not forecast: 1", "['hop']"):
        assert remark in caplog.text


def test_a_model_without_a_rate_counts_in_frames():
    futures = elma.Forecaster(save(Straight(), rate_hz=0, frame_step=5)).forecast(walkers(), samples=1)
    assert sorted(set(futures["frame"])) == list(range(624, 680, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "rate of the table is unknown"),
        ({"fps": 30, "samples": 1001}, "from 1 to 1,000"),
        ({"fps": 30, "samples": 2.0}, "whole number"),
        ({"fps": 30, "seed": None}, "seed is None"),
        ({"fps": 2e9}, r"to 1e\+09"),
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


def test_a_full_disk_leaves_neither_file_and_the_next_run_needs_no_overwrite(capsys, monkeypatch):
    def fill(table, path, **options):
        path.write_text("sample,")
        raise OSError(errno.ENOSPC, "No space left on device")

    walkers().to_csv("a.csv")
    command = ["forecast", "a.csv", "--fps=30", "--ckpt_path", save(Straight()), "--out=out/a.csv"]
    with monkeypatch.context() as patch:
        patch.setattr(pd.DataFrame, "to_csv", fill)
        with pytest.raises(SystemExit, match="1"):
            main([*command, "--plot=out/a.svg"])
    assert "No space left" in capsys.readouterr().err
    assert not list(Path("out").iterdir())
    main(command)
    assert len(pd.read_csv("out/a.csv")) == 2 * 20 * 12


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--plot=a.gif", "End its name with .png"),
        ("--ckpt_path=a", "no checkpoint file"),
        ("--fps=0", "fps is 0"),
    ],
)
def test_a_wrong_option_is_refused_before_the_table_is_read(option, message, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["forecast", "missing.csv", option])
    assert message in capsys.readouterr().err


def test_only_the_first_six_scenes_are_drawn(straight):
    tracks = pd.concat([walkers(2.5, names=["a"]).assign(scene=number) for number in range(7)])
    figure = elma.plot_futures(tracks, straight.forecast(tracks, 2.5, samples=1))
    assert (len(figure.axes), figure.get_suptitle()) == (6, "The first 6 of 7 scenes")


def drawn(tracks, futures):
    """Return the samples' paths in the first panel, in no order."""
    panel = elma.plot_futures(tracks, futures).axes[0]
    return sorted(path.round(3).tolist() for lines in panel.collections for path in lines.get_segments())


def test_futures_are_drawn_alike_from_a_file_and_in_any_order(straight):
    walkers(names=(1, 2)).assign(scene="=s").to_csv("a.csv")
    tracks = elma.read_tracks("a.csv")
    futures = straight.forecast(tracks, 30, samples=2)
    write_csv(futures.sample(frac=1, random_state=0), Path("futures.csv"))
    assert drawn(tracks, pd.read_csv("futures.csv")) == drawn(tracks, futures)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda futures: futures.drop(columns="weight"), "no weight column"),
        (lambda futures: futures[:0], "no futures to draw"),
        (lambda futures: futures[1:], "missing or repeated rows"),
        (lambda futures: futures.replace("a", "z"), "the agent 'z', and the tracks do not"),
    ],
)
def test_futures_that_cannot_be_drawn_are_refused(change, message, straight):
    with pytest.raises(UserError, match=message):
        elma.plot_futures(walkers(), change(straight.forecast(walkers(), 30, samples=2)))


def test_help_needs_no_numpy_and_a_bad_table_no_torch():
    walkers().to_csv("a.csv")
    script = """
import contextlib, sys
from elma.cli import main
for line, heavy in (("forecast --help", "numpy"), ("features --help", "numpy"), ("forecast a.csv", "torch")):
    with contextlib.suppress(SystemExit):
        main(line.split())
    assert heavy not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "--fps" in done.stderr


def test_help_lists_every_command_and_another_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["guess"])
    listed = {line.split()[0] for line in capsys.readouterr().err.splitlines() if line.startswith("  ")}
    assert listed == {"forecast", "fit", "validate", "test", "predict", "features"}
