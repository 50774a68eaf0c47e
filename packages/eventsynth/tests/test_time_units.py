import warnings

import h5py
import numpy as np
import pytest

import eventsynth
from eventsynth import EventError, Events, read

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def recording(blob):
    """A spot that crosses the sensor in 80 ms."""
    return eventsynth.convert(blob(np.linspace(0, 64, 81)), fps=1000)


@pytest.fixture(params=["csv", "npy"])
def saved(request, tmp_path):
    """Save events with other times, under a name that tells no unit, and return a reader."""

    def save(events, t):
        path = tmp_path / f"events.{request.param}"
        table = np.rec.fromarrays([t, events.x, events.y, events.p], names="t,x,y,p")
        if request.param == "npy":
            np.save(path, table)
        else:
            np.savetxt(path, table, "%s", ",", header="t,x,y,p", comments="")
        return lambda **options: read(path, size=(events.width, events.height), **options)

    return save


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_microseconds_and_seconds_need_no_option(recording, saved, scale):
    assert saved(recording, recording.t * scale)() == recording


@pytest.mark.parametrize(
    ("unit", "written", "lost_us"),
    [
        ("ms", lambda t: t // 1000, 999),
        ("ms", lambda t: t / 1000, 0),
        ("ns", lambda t: t * 1000, 0),
    ],
    ids=["whole ms", "fractional ms", "ns"],
)
def test_a_unit_that_gives_no_camera_s_pace_is_asked_for(recording, saved, unit, written, lost_us):
    reader = saved(recording, written(recording.t))
    with pytest.raises(EventError, match="--time-unit"):
        reader()
    assert np.abs(reader(time_unit=unit).t - recording.t).max() <= lost_us


def test_milliseconds_since_1970_are_asked_about(saved):
    events = Events([0, 10**6], [0, 1], [0, 1], [0, 1], 2, 2)
    with pytest.raises(EventError, match="--time-unit"):
        saved(events, 1_700_000_000_000 + events.t)()


@pytest.mark.parametrize(
    "events",
    [
        Events([0, 40, 2500], [5, 6, 7], [2, 3, 4], [1, 0, 1], 8, 8),
        Events(np.arange(0, 10**5, 10), *np.ones((3, 10**4)), 8, 8),
        Events(np.arange(0, 10**5, 10).repeat(3), np.tile([0, 1, 2], 10**4), *np.ones((2, 3 * 10**4)), 8, 8),
    ],
    ids=["brief", "one hot pixel", "hot pixels in step"],
)
def test_times_that_fit_both_units_are_read_as_microseconds_with_a_warning(saved, events):
    reader = saved(events, events.t)
    with pytest.warns(UserWarning, match="may be ms.*--time-unit"):
        assert reader() == events
    assert reader(time_unit="us") == events


@pytest.mark.parametrize("suffix", ["h5", "csv", "npy"])
@pytest.mark.parametrize("start_us", [0, 2 * 10**17])
def test_our_own_files_are_never_in_doubt(tmp_path, recording, suffix, start_us):
    hurried = Events(start_us + recording.t // 1000, recording.x, recording.y, recording.p, 64, 48)
    eventsynth.write(tmp_path / f"a.{suffix}", hurried)
    assert read(tmp_path / f"a.{suffix}") == hurried


def test_dsec_s_offset_shows_that_times_are_microseconds(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({f"events/{name}": [0, 1] for name in "txyp"} | {"t_offset": 7})
    assert read(tmp_path / "a.h5", size=(2, 2)).t.tolist() == [7, 8]


@pytest.mark.realdata
@pytest.mark.parametrize(
    "name", ["prophesee_evt2.raw", "prophesee_evt3.raw", "inivation.aedat4", "ncars.dat"]
)
def test_real_recordings_pass_in_microseconds_and_not_in_milliseconds(real_data, saved, name):
    events = read(real_data / "events" / name, size="fit")[:70_000]
    t = events.t - events.t[0]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*may be ms")  # Prophesee's samples last a few milliseconds
        assert np.array_equal(saved(events, t)().t, t)
    for milliseconds in (t // 1000, t / 1000):
        with pytest.raises(EventError, match="--time-unit"):
            saved(events, milliseconds)()
