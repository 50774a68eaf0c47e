import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventsynth import Converter, EventError, Events, Sensor, convert

FRAMES = np.random.default_rng(0).integers(90, 140, (12, 70, 130), np.uint8)  # three tiles, the last partial
SMALL = FRAMES[:4, :9, :11]
SENSORS = [
    Sensor.preset("noisy", cutoff_hz=200, refractory_period_s=0.0004),
    Sensor.preset("noisy", cutoff_hz=200, refractory_period_s=0.0004, timing="v2e"),
    Sensor.preset("noisy", photoreceptor_noise=True),
]


@given(st.lists(st.integers(0, 12), max_size=4), st.sampled_from(SENSORS), st.integers(1, 4))
@pytest.mark.compiled
def test_chunks_and_threads_do_not_change_the_events(cuts, sensor, threads):
    converter = Converter(fps=700, sensor=sensor, seed=3, threads=threads)
    pieces = [converter.feed(chunk) for chunk in np.split(FRAMES, sorted(cuts))]
    assert Events.concatenate(pieces) == convert(FRAMES, fps=700, sensor=sensor, seed=3, threads=1)


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_noisy_stream_fed_frame_by_frame_matches_the_whole(sensor):
    converter = Converter(fps=20, sensor=sensor)
    pieces = [converter.feed(frame[None]) for frame in SMALL]
    assert Events.concatenate(pieces) == convert(SMALL, fps=20, sensor=sensor)


@pytest.mark.compiled
def test_a_long_clip_that_gets_busier_matches_its_chunks():
    frames = np.concatenate([FRAMES[:1].repeat(500, 0), np.tile(FRAMES, (40, 1, 1))])
    converter = Converter(fps=1000)
    assert convert(frames, fps=1000) == Events.concatenate(map(converter.feed, np.array_split(frames, 9)))


@pytest.mark.compiled
def test_calls_from_several_threads_do_not_disturb_each_other():
    def one(seed):
        return convert(FRAMES, fps=1000, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(one, range(8)))
    assert together == [one(seed) for seed in range(8)]
    assert together[0] != together[1]


@pytest.mark.parametrize("start_us", [10 * 3600 * 10**6, 1_605_537_493_718_345])
def test_times_are_exact_after_hours(ideal, start_us):
    frames = np.array([100, 100, 200], np.uint8).reshape(3, 1, 1)
    events = convert(frames, times_us=start_us + np.array([0, 77, 1077]), sensor=ideal())
    assert (events.t - start_us).tolist() == [77 + 289, 77 + 578, 77 + 866]


@pytest.mark.compiled
def test_frame_k_stays_at_k_over_fps_for_hours(ideal):
    frames = np.full((300_001, 1, 1), 100, np.uint8)
    frames[-1] = 130
    assert convert(frames, fps=30000 / 1001, sensor=ideal(timing="v2e")).t.tolist() == [10_010 * 10**6]


@pytest.mark.parametrize("fps", [0.1, 30, 1000])
def test_events_come_in_time_order_and_do_not_pile_up(fps):
    events = convert(FRAMES[:2], fps=fps, sensor=Sensor(cutoff_hz=0))
    _, shared = np.unique(events.t, return_counts=True)
    assert (np.diff(events.t) >= 0).all()
    assert shared.max() < len(events) / 50


@pytest.mark.parametrize(
    ("frames", "white"),
    [
        (SMALL.astype(np.int64), None),
        (SMALL.astype(np.float64), None),
        (SMALL.astype(np.uint16) * 257, None),
        (SMALL / 256, 255 / 256),
        (np.stack([SMALL] * 3, -1), None),
        (np.stack([SMALL] * 3 + [0 * SMALL], -1), None),
        (SMALL[..., None], None),
        (np.asfortranarray(SMALL), None),
        (list(SMALL), None),
    ],
)
def test_the_same_picture_in_another_type_gives_the_same_events(frames, white):
    assert convert(frames, fps=100, white=white) == convert(SMALL, fps=100)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_colour_is_weighted_as_rgb_luma(ideal, dtype):
    frames = np.zeros((2, 1, 3, 3), dtype)
    frames[1, 0] = 255 * np.eye(3)  # luma 76, 150 and 29, whose logarithms are 4.33, 5.01 and 3.37
    assert np.bincount(convert(frames, fps=10, sensor=ideal()).x).tolist() == [21, 25, 16]


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        (FRAMES, {}, "fps or times_us"),
        (FRAMES, {"fps": 1, "times_us": range(12)}, "not both"),
        (FRAMES, {"fps": 0}, "fps must be"),
        (FRAMES, {"fps": 1, "seed": -1}, "seed"),
        (FRAMES, {"fps": 1, "threads": 0}, "threads"),
        (FRAMES, {"fps": 1, "backend": "esim"}, "backend"),
        (FRAMES, {"times_us": [0, 1]}, "one for each frame"),
        (FRAMES, {"times_us": np.arange(12) / 30}, "not seconds"),
        (FRAMES[:2], {"times_us": [5, 4]}, "from 5 to 4"),
        (FRAMES[:2], {"times_us": [0, 2**31]}, "35 minutes"),
        (FRAMES[0], {"fps": 1}, "shaped"),
        (FRAMES[:1], {"fps": 1}, "two frames"),
        ([FRAMES[0], FRAMES[1, 1:]], {"fps": 1}, "differ in size"),
        (FRAMES / 255, {"fps": 1}, "scale is unclear"),
        (FRAMES.astype(np.uint16), {"fps": 1}, "scale is unclear"),
        (FRAMES * 3.0, {"fps": 1}, "between 0 and white"),
        (FRAMES * np.nan, {"fps": 1}, "nan"),
        (FRAMES * np.inf, {"fps": 1, "sensor": Sensor(hdr=True)}, "log intensities"),
    ],
)
def test_bad_frames_and_times_are_refused_with_the_cause(frames, options, cause):
    with pytest.raises(EventError, match=cause):
        convert(frames, **options)


def test_a_stream_cannot_change_its_size():
    converter = Converter(fps=10)
    converter.feed(FRAMES)
    with pytest.raises(EventError, match="unlike the earlier"):
        converter.feed(FRAMES[:, 1:])


def test_the_v2e_backend_translates_settings_times_and_polarity(monkeypatch, rows):
    made = []

    def emulator(**settings):
        made.append(settings)
        emitted = {0.002: np.array([[0.002, 3, 1, -1], [0.0015, 2, 0, 1]], np.float32)}
        return SimpleNamespace(generate_events=lambda frame, seconds: emitted.get(seconds))

    monkeypatch.setitem(sys.modules, "v2ecore.emulator", SimpleNamespace(EventEmulator=emulator))
    events = convert(FRAMES[:3], times_us=[5000, 6000, 7000], sensor=Sensor(pos_thres=0.3), backend="v2e")
    assert rows(events) == [(6500, 2, 0, 1), (7000, 3, 1, 0)]
    assert (made[0]["pos_thres"], made[0]["cutoff_hz"], made[0]["seed"]) == (0.3, 300, 1)


def test_a_missing_v2e_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "v2ecore.emulator", None)
    with pytest.raises(EventError, match="PYTHONPATH"):
        convert(FRAMES, fps=10, backend="v2e")


def test_an_installed_v2e_agrees_with_v2e_timing(ideal, blob, rows):
    pytest.importorskip("v2ecore.emulator")
    options = {"fps": 100, "sensor": ideal(timing="v2e", pos_thres=0.17)}
    ours, theirs = (rows(convert(blob(range(20)), backend=name, **options)) for name in ("numba", "v2e"))
    assert len(set(ours) ^ set(theirs)) < 0.01 * len(theirs)


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = "import sys, eventsynth.cli.commands; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"torch", "lightning", "numba", "av", "cv2", "h5py", "pyarrow"} & set(loaded)
