import os
import resource
from pathlib import Path

import numpy as np
import pytest

from evmap.data.clip import Clip, cached
from evmap.data.flocks import flocks

STORED = Path(__file__).parent / "stored" / "clip-1.npz"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMCAST_CACHE", str(tmp_path))


def test_a_stored_clip_of_format_1_opens():
    clip = Clip.load(STORED)
    assert clip.stream.address.tolist() == [1, 22, 11]
    assert clip.stream.times_at(np.arange(3)).tolist() == [0, 1500, 1500]
    assert (clip.scale.agent_px, clip.scale.bright, clip.labels.strength, clip.offset_ms) == (
        3,
        False,
        2.5,
        7,
    )


@pytest.mark.parametrize(
    "change",
    [
        {"starts": np.array([0, 9, 3])},
        {"starts": np.array([0, 1, 9])},
        {"starts": np.array([0, 3])},
        {"times_us": np.array([1500, 0])},
        {"address": np.array([1, 24, 11], np.uint16)},
        {"address": np.array([1, -1, 11])},
        {"width": -4, "height": -3},
        {"scale": '{"agent_px": NaN, "tick_ms": 1}'},
        {"scale": "[]"},
        {"strength": np.array([print])},  # a pickle
    ],
)
def test_a_clip_that_would_lead_a_kernel_astray_is_made_again(change):
    np.savez("clip.npz", **dict(np.load(STORED)) | change)
    made = []
    clip = cached(Path("clip.npz"), Clip.load, lambda: made.append(1) or Clip.load(STORED))
    assert (made, clip.stream.starts.tolist()) == ([1], [0, 1, 3])


@pytest.mark.parametrize("size", [0, 3, 1000])
def test_a_truncated_clip_is_made_again(size):
    Path("clip.npz").write_bytes(STORED.read_bytes()[:size])
    assert cached(Path("clip.npz"), Clip.load, lambda: Clip.load(STORED)).offset_ms == 7


def test_an_interrupted_generation_continues_and_is_then_not_repeated(monkeypatch):
    generate, made = flocks.generate, []

    def interrupted_once(self, index, seed):
        made.append(seed)
        if len(made) == 3:
            raise KeyboardInterrupt
        return generate(self, index, seed)

    monkeypatch.setattr(flocks, "generate", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        flocks(4, 1, 1, [30]).prepare_data()
    for batch_size in (1, 2):
        flocks(4, 1, 1, [30], batch_size=batch_size).prepare_data()
        assert len(made) == 6 + 1


def test_a_full_disk_keeps_the_earlier_clips_and_leaves_no_part_of_the_next():
    (data := flocks(1, 1, 1, [30])).prepare("train")
    before = {path: path.read_bytes() for path in data.folder.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*\d\.npz"):
            data.prepare("val")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in data.folder.iterdir()} == before


@pytest.mark.filterwarnings("ignore:.*fork")
def test_two_processes_fill_one_cache():
    data = flocks(4, 1, 1, [30])
    expected = [len(data.generate(index, 100 * index).stream.address) for index in range(4)]
    if not (child := os.fork()):
        try:
            data.prepare("train")
            os._exit(0)
        finally:
            os._exit(1)
    data.prepare("train")
    assert os.waitpid(child, 0)[1] == 0
    assert len(list(data.folder.iterdir())) == 4 + 1  # and settings.json
    assert [len(Clip.load(data.folder / f"{100 * n}.npz").stream.address) for n in range(4)] == expected
