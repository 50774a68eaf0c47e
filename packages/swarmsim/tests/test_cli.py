import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import swarmsim
from swarmsim.cli import main
from swarmsim.plotting import plot_measures


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_saves_the_run_that_python_gives():
    options = (
        "--rule Boids --set speed=2 --at 3 inner-radius=1 --agents 9 --steps 5 --seed 4 --world 20 30 --wrap"
    )
    assert main(["run", *options.split(), "--out", "run.npz"]) == 0
    schedule = {3: {"inner_radius": 1}}
    run = swarmsim.simulate(swarmsim.Boids(speed=2), 9, 5, 4, world=(20, 30), wrap=True, schedule=schedule)
    np.testing.assert_equal(vars(swarmsim.load("run.npz")), vars(run))


@pytest.mark.parametrize(
    ("name", "mark"), [("a.mp4", b"ftyp"), ("a.gif", b"GIF89a"), ("a.csv", b"frame,agent")]
)
def test_the_suffix_chooses_the_format(name, mark):
    assert main(["run", "--steps", "2", "--out", name]) == 0
    assert mark in Path(name).read_bytes()[:16]


def test_tracks_are_summarised_measured_drawn_and_plotted(capsys):
    np.save("pair.npy", [[(tick, 0), (tick, 3)] for tick in range(59)] + [[(59, 0), (np.nan, np.nan)]])
    outputs = "--measures order.csv --plot order.png --out pair.gif --size 64"
    assert main(["measure", "pair.npy", *outputs.split()]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        "gaps: 0.8% of positions",
        "polarization: mean 1.000, last 1.000",
        "convergence: tick 0",
    ]
    np.testing.assert_allclose(pd.read_csv("order.csv").nearest_neighbour_distance, [3] * 59 + [np.nan])
    with Image.open("order.png") as plot, Image.open("pair.gif") as gif:
        assert (plot.format, gif.width, gif.n_frames) == ("PNG", 64, 60)


def test_the_plot_shows_the_polarization_and_marks_each_change_of_rule():
    run = swarmsim.simulate(swarmsim.Boids(), steps=20, schedule={7: {"speed": 2}, 99: {"speed": 1}})
    order = plot_measures(run).axes[0]
    np.testing.assert_allclose(
        order.lines[0].get_ydata(), np.hypot(*run.velocities.mean(axis=1).T) / ([1] * 8 + [2] * 13)
    )
    assert [segment[0, 0] for segment in order.collections[0].get_segments()] == [7]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --agents 0 --out a.npz", "agents must be"),
        ("run --set vision=-1", "vision must be"),
        ("run --set vision", "NAME=NUMBER"),
        ("run --set noise=1", "choose from max_align_turn"),
        ("run --at speed=2", "--at takes a tick"),
        ("run --at 400 speed=2", "from 0 to 300"),
        ("run --steps 999999999999", "GiB is free"),
        ("run --out a.avi", "must end in .mp4"),
        ("run --out none/a.npz", "no folder"),
        ("run --out a.npz --plot old.png", "--overwrite"),
        ("run --out a.csv --measures a.csv", "named twice"),
        ("run --out a.npz --fps 10", "--fps needs --out with an .mp4"),
        ("run --steps 1 --out a.gif --fps 51", "fps must be a number from 0.1 to 50"),
        ("run --steps 1 --out a.mp4 --fps 1001", "fps must be a number from 0.1 to 1000"),
        ("run --steps 1 --out a.mp4 --size 0", "size must be"),
        ("measure none.csv", "no file none.csv"),
        ("measure old.png", "must end in .npz"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(capsys, command, message):
    Path("old.png").touch()
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert list(Path().iterdir()) == [Path("old.png")]


def test_a_plot_without_matplotlib_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["run", "--plot", "a.png"]) == 1
    assert "pip install matplotlib" in capsys.readouterr().err


def test_ctrl_c_while_encoding_leaves_no_file(monkeypatch):
    def interrupted(*args, **style):
        yield np.zeros((8, 8), np.uint8)
        raise KeyboardInterrupt

    monkeypatch.setattr("swarmsim.formats.video.iter_frames", interrupted)
    assert main(["run", "--steps", "2", "--out", "a.gif"]) == 130
    assert not list(Path().iterdir())
