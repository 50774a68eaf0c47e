"""eventsynth's commands and public functions."""

from functools import partial
from pathlib import Path

import numpy as np

import eventsynth
import swarmsim
from swarmbench.speed.cases import Case, Work, call, command, drained
from swarmbench.speed.event_scenes import swarm


def _frames(count: int) -> np.ndarray:
    return swarm(128, 128, count)


def _wide_frames(pixels: int) -> np.ndarray:
    side = round(pixels**0.5)
    return swarm(side, side, 30)


def _clip(count: int) -> str:
    swarmsim.save("clip.mp4", swarmsim.simulate(swarmsim.NetLogo(), steps=count - 1), size=128)
    return "clip.mp4"


def _array_file(count: int) -> eventsynth.Video:
    np.save("frames.npy", _frames(count))
    return eventsynth.Video("frames.npy", fps=1000, max_motion_px=None)


def _feed_singly(frames: np.ndarray) -> None:
    converter = eventsynth.Converter(fps=1000)
    for frame in frames:
        converter.feed(frame[None])


def _events(count: int) -> eventsynth.Events:
    rng = np.random.default_rng(0)
    x, y, p = (rng.integers(top, size=count) for top in (346, 260, 2))
    return eventsynth.Events(np.cumsum(rng.integers(3, size=count)), x, y, p, 346, 260)


def _write(suffix: str, events: eventsynth.Events) -> str:
    eventsynth.write(f"events{suffix}", events)
    return f"events{suffix}"


def _event_file(suffix: str, count: int) -> str:
    return _write(suffix, _events(count))


def _padded_text(count: int) -> str:
    path = Path(_event_file(".txt", count))
    path.write_bytes(path.read_bytes().replace(b" ", b"   "))
    return path.name


def _gappy_table(count: int) -> str:
    """Return a CSV with an empty row, as a spreadsheet writes it, after one event in about 5,000."""
    path = Path(_event_file(".csv", count))
    path.write_bytes(path.read_bytes().replace(b"0,77,1\n", b"0,77,1\n,,,\n"))
    return path.name


def _windows(count: int) -> Work:
    from eventsynth.lightning import RecordingsDataModule

    _event_file(".h5", count)
    data = RecordingsDataModule(".", val_fraction=0, test_fraction=0, batch_size=2)

    def work() -> None:
        data.setup("fit")
        drained(data.train_dataloader)()

    return work


_H5 = partial(_event_file, ".h5")
_EVENT_SUFFIXES = (".h5", ".aedat", ".aedat4", ".txt", ".csv", ".npy")

COMMANDS = ["eventsynth convert", "eventsynth info", "eventsynth view"]
CASES = [
    Case("eventsynth convert, video", "frames", 20, command("eventsynth convert {} --out a.h5", _clip)),
    Case("eventsynth convert, events", "events", 10**6, command("eventsynth convert {} --out a.npy", _H5)),
    Case("eventsynth info", "events", 10**6, command("eventsynth info {}", _H5)),
    Case("eventsynth info --stop-time", "events", 10**6, command("eventsynth info {} --stop-time 0.01", _H5)),
    Case("eventsynth view", "events", 200_000, command("eventsynth view {} --out a.mp4", _H5)),
    Case("convert, array", "frames", 500, call(eventsynth.convert, _frames, fps=1000)),
    Case("convert, array", "pixels", 100_000, call(eventsynth.convert, _wide_frames, fps=1000)),
    Case("convert, .npy file", "frames", 500, call(eventsynth.convert, _array_file)),
    Case("Converter.feed, frame by frame", "frames", 500, call(_feed_singly, _frames)),
    Case("eventsynth.stream, video", "frames", 20, call(drained(eventsynth.stream), _clip)),
    *(Case(f"write {s}", "events", 300_000, call(partial(_write, s), _events)) for s in _EVENT_SUFFIXES),
    *(
        Case(f"read {s}", "events", 300_000, call(eventsynth.read, partial(_event_file, s)))
        for s in _EVENT_SUFFIXES
    ),
    Case("read, padded text", "events", 100_000, call(eventsynth.read, _padded_text)),
    Case("read, CSV with empty rows", "events", 100_000, call(eventsynth.read, _gappy_table)),
    Case("summarize", "events", 10**6, call(eventsynth.summarize, _H5)),
    Case("read_chunks", "events", 10**6, call(drained(eventsynth.read_chunks), _H5)),
    Case("Events.between", "events", 10**6, call(eventsynth.Events.between, _events, 1e3, 2e3)),
    Case("count_frames", "events", 10**6, call(eventsynth.count_frames, _events, 50_000)),
    Case("voxel_grid", "events", 10**6, call(eventsynth.voxel_grid, _events, 5)),
    Case("time_surface", "events", 10**6, call(eventsynth.time_surface, _events, 50_000)),
    Case("add_noise", "events", 10**6, call(eventsynth.add_noise, _events, 1)),
    Case("view .png", "events", 10**6, call(eventsynth.view, _events, "a.png")),
    Case("RecordingsDataModule", "events", 500_000, _windows),
]
