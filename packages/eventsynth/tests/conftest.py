import os
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from uncompiled import UNCOMPILED

import eventsynth
from eventsynth.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=5 if UNCOMPILED else 30,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_configure(config):
    # Uncompiled, NumPy warns of the wrapping that the random numbers rely on.
    config.addinivalue_line("filterwarnings", "ignore:overflow encountered in scalar")


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("SWARMCAST_TEST_DATA")):
        pytest.skip("SWARMCAST_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def ideal():
    """Make a sensor with no mismatch, noise, filter or refractory period, apart from what is asked for."""
    return lambda **settings: eventsynth.Sensor.preset("clean", **{"sigma_thres": 0} | settings)


@pytest.fixture(scope="session")
def rows():
    return lambda events: list(zip(*(column.tolist() for column in events.columns), strict=True))


@pytest.fixture(scope="session")
def random_events():
    def make(count=500, width=346, height=260, span_us=10**6, start_us=0):
        rng = np.random.default_rng(0)
        t = start_us + np.sort(rng.integers(span_us, size=count))
        x, y, p = rng.integers([[width], [height], [2]], size=(3, count))
        return eventsynth.Events(t, x, y, p, width, height)

    return make


@pytest.fixture(scope="session")
def blob():
    """Draw a bright spot on grey at each of some horizontal positions."""

    def draw(positions, width=64, height=48):
        y, x = np.mgrid[:height, :width]
        squared = (x - np.asarray(positions)[:, None, None]) ** 2 + (y - height / 3) ** 2
        return np.rint(50 + 180 * np.exp(-squared / 40)).astype(np.uint8)

    return draw


@pytest.fixture(scope="session")
def encode():
    """Write frames as a video; `ticks` gives each one's time in frame periods."""

    def write(path, frames, fps=25, ticks=None, **options):
        with av.open(str(path), "w", options=options) as container:
            stream = container.add_stream("h264", rate=fps, options={"qp": "0", "g": "5"})
            stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
            for k, image in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(
                    image if image.ndim == 3 else np.dstack([image] * 3), "rgb24"
                )
                frame.pts = k if ticks is None else ticks[k]
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def decode():
    def read(path):
        with av.open(str(path)) as container:
            return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])

    return read


@pytest.fixture
def clip(tmp_path, encode, blob):
    """A 64x48 video of 21 frames at 25 frames a second."""
    return encode(tmp_path / "clip.mp4", blob(10 + 2 * np.arange(21)))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in the test's folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        try:
            found = main(line.split())
        except SystemExit as stop:
            found = stop.code
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.err if status else printed.out

    return command
