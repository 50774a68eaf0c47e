import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eventsynth
import swarmsim
from evmap import scale_search
from evmap.cli import main


@pytest.mark.parametrize("encoder", ["motion", "fourier"])
def test_hdf5_and_aedat4_give_the_same_timeline_with_one_s_own_checkpoint(trained, events, encoder):
    for suffix in ("h5", "aedat4"):
        eventsynth.write(f"flock.{suffix}", events)
        main(["analyze", f"flock.{suffix}", "--ckpt_path", str(trained[encoder]), "--out", f"{suffix}.csv"])
    assert Path("h5.csv").read_text() == Path("aedat4.csv").read_text()
    assert pd.read_csv("h5.csv")[["t_ms", "strength", "convergence_ms"]].notna().all(axis=None)


def test_a_video_needs_no_training_and_gives_json_and_a_plot(flock, capsys):
    rows = np.r_[np.zeros(30, int), 0 : len(flock)]  # a still second comes first
    flock = replace(flock, positions=flock.positions[rows], velocities=flock.velocities[rows])
    swarmsim.save("flock.mp4", flock, size=384, fps=30)
    main(["analyze", "flock.mp4", "--out", "a.json", "--plot", "a.png"])
    result = json.loads(Path("a.json").read_text())
    assert result["scale"]["tick_ms"] == pytest.approx(1000 / 30, rel=0.01)
    assert 1200 < result["rows"][0]["t_ms"] < 1500
    assert result["rows"][-1]["strength"] == pytest.approx(4, rel=0.1)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "bright agents 8." in capsys.readouterr().out


def test_an_empty_recording_gives_an_empty_timeline_and_the_reason(events, capsys):
    eventsynth.write("empty.h5", events[:0])
    main(["analyze", "empty.h5", "--plot", "a.png"])
    assert pd.read_csv("empty.timeline.csv").empty
    assert "no events" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("missing.h5", "no such file"),
        ("junk.bin", "junk.bin"),
        ("flock.h5 --out mine.csv", "--overwrite"),
        ("flock.h5 --out a.xlsx", ".csv or .json"),
        ("mine.csv --out mine.csv --overwrite", "the recording itself"),
        ("flock.h5 --ckpt_path junk.bin", "not a Swarmcast checkpoint"),
        ("flock.h5 --fps 30", "Leave --fps out"),
        ("flock.h5 --stop-time 1", "eventsynth convert"),
        ("flock.h5 --tick_ms 0", "tick_ms"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(events, capsys, args, expected):
    eventsynth.write("flock.h5", events[:100])
    Path("junk.bin").write_bytes(bytes(range(256)))
    Path("mine.csv").write_text("mine")
    with pytest.raises(SystemExit) as stop:
        main(["analyze", *args.split()])
    assert stop.value.code == 1
    assert expected in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["flock.h5", "junk.bin", "mine.csv"]
    assert Path("mine.csv").read_text() == "mine"


def test_a_cut_video_keeps_its_clock_and_no_window_shorter_than_a_few_frames_is_tried(flock, monkeypatch):
    guess, tried_ms = scale_search.guess_scale, []
    monkeypatch.setattr(scale_search, "guess_scale", lambda *args: tried_ms.append(args[1]) or guess(*args))
    np.save("flock.npy", swarmsim.render(flock, 192))
    main(["analyze", "flock.npy", "--fps", "20", "--start-time", "1", "--stop-time", "3"])
    times = pd.read_csv("flock.timeline.csv")["t_ms"]
    assert 1350 < times.min() < 1700
    assert 2800 <= times.max() <= 3000
    assert min(tried_ms) >= 3.5 * 50


def test_help_loads_no_torch_and_an_analysis_no_lightning(events):
    eventsynth.write("flock.h5", events.between(0, 20_000))
    code = """
import sys
from evmap.cli import main
try:
    main(["analyze", "-h"])
except SystemExit:
    assert "torch" not in sys.modules
sys.argv[1:] = "analyze", "flock.h5"
main()
assert not {"lightning", "torchmetrics"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(pd.read_csv("flock.timeline.csv"))
