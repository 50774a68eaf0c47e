"""Each speed benchmark at a tiny size. What it measures is not asserted, only that it can be measured."""

import contextlib
import importlib
import pkgutil
import re
import shutil
import subprocess
import sys
from functools import partial

import pytest

import evmap.cli
import swarmsim
from evmap.data.filming import film
from swarmbench.speed import cases
from swarmbench.speed.event_scenes import swarm

LINUX = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def benchmark(monkeypatch, capsys):
    """Run a benchmark's command line with some names in its module replaced. Return its figures' lines."""

    def lines(line, **replaced):
        name, *args = line.split()
        module = importlib.import_module(f"swarmbench.speed.{name}")
        for constant, value in replaced.items():
            monkeypatch.setattr(module, constant, value)
        monkeypatch.setattr(sys, "argv", [name, *args])
        module.main()
        printed = capsys.readouterr().out
        assert not re.search(r"\b(nan|inf)\b", printed)
        # A table's header is the line before its rule.
        return re.sub(r"(?m)^.*\n\|---.*\n|^(#.*)?\n", "", printed).splitlines()

    return lines


def once(work, repeats=1):
    work()
    return 1.0


def test_flocking_is_timed_beside_both_peers_and_for_every_rule(benchmark):
    tiny = {"_MESA_STEPS": 1, "_AGENTPY_STEPS": 2, "_SCALING_AGENTS": (100, 200), "_FIRST_RUN": "pass"}
    starts = [line.strip("| ").split()[0] for line in benchmark("flocking", **tiny)]
    rules = [rule.__name__ for rule in swarmsim.RULES.values()]
    assert starts == ["Mesa's", "Mesa's", "Per-agent", *rules, "Starting"]


def test_frames_to_events_is_timed_beside_eventcv_on_both_scenes(benchmark):
    lines = benchmark("event_arrays --frames 1 --repeats 1", SIZES=[(32, 32)])
    assert [line.endswith("×) |") for line in lines] == [True, True]


def test_video_to_events_is_timed_beside_eventcv_or_asks_for_ffmpeg(benchmark, capsys):
    run = partial(benchmark, "event_command --frames 8 --repeats 1", SIZES=[(1280, 720)], SCENES=[swarm])
    if shutil.which("ffmpeg"):
        assert run()[0].startswith("| 1280×720 | swarm | 8 |")
    else:
        with pytest.raises(SystemExit):
            run()
        assert "error: this needs" in capsys.readouterr().err


def test_every_event_format_is_read_correctly_and_timed(benchmark):
    _, *lines = benchmark("event_readers --frames 3 --repeats 1", WIDTH=64, HEIGHT=48)
    assert len(lines) == 10
    assert not any("none" in line for line in lines if ".h5" in line)  # h5py reads those


def test_interpolation_by_flow_is_nearer_a_sliding_texture_than_blending(benchmark):
    lines = benchmark("event_interpolation", _INTERVALS=1)
    flow, blend = map(float, lines[0].split("|")[2:4])
    assert len(lines) == 6
    assert flow < blend


def test_both_kpf_readers_agree(benchmark):
    assert benchmark("kpf --megabytes 0.001")[0].startswith("| 0.001 MB | 40 |")


def test_elma_s_three_samplers_are_timed(benchmark):
    assert len(benchmark("elma --agents 2 --repeats 1")) == 3


def test_evmap_is_timed_on_two_recordings_and_on_making_its_data(benchmark, monkeypatch):
    monkeypatch.setattr(evmap, "flocks", partial(evmap.flocks, 1, 1, 1, [20]))
    monkeypatch.setattr(subprocess, "run", lambda command, **_: evmap.cli.main(map(str, command[1:])))
    lines = benchmark("evmap", best_seconds=once, film=lambda run, seed: film(run[:40], seed))
    lines = [line for line in lines if "real time" in line or "990" in line]
    assert [line.split()[0] for line in lines] == ["300", "3,000", "Generating"]


@LINUX
def test_scaling_times_a_function_at_three_sizes_and_a_command_s_start(benchmark, monkeypatch):
    monkeypatch.setattr("swarmbench.speed.cases.swarmsim.COMMANDS", ["swarmsim"])
    function, start = benchmark("scaling swarmsim --only ^convergence_time$|^swarmsim$")
    assert function.count(" MB") == 3
    assert start.count(" MB") == 2
    with pytest.raises(SystemExit):
        benchmark("scaling absent")


@pytest.mark.parametrize("package", [module.name for module in pkgutil.iter_modules(cases.__path__)])
def test_every_scaling_case_can_be_prepared(package, tmp_path):
    for index, case in enumerate(importlib.import_module(f"{cases.__name__}.{package}").CASES):
        (folder := tmp_path / str(index)).mkdir()
        with contextlib.chdir(folder):
            assert callable(case.prepare(2)), case.name
