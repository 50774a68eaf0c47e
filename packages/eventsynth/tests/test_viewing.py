import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventsynth import EventError, Events, view
from eventsynth.viewing.exposure import Exposure, Shutter

# ON at the top left in the first millisecond, OFF at the bottom right in the second, ON again in the third.
CORNERS = Events(
    [0, 1, 1400, 1401, 2998, 2999], [0, 0, 2, 2, 0, 0], [0, 0, 2, 2, 0, 0], [1, 1, 0, 0, 1, 1], 3, 3
)
ORANGE, BLUE, DARK = (255, 170, 50), (60, 150, 255), (16, 18, 24)


def pictures(exposure, chunks):
    shutter = Shutter(exposure, chunks[0].width, chunks[0].height)
    made = [picture for chunk in chunks for picture in shutter.expose(chunk)] + list(shutter.finish())
    return [(time, picture.ravel().tolist()) for time, picture in made]


@pytest.mark.parametrize(
    ("exposure", "wanted"),
    [
        (
            Exposure("duration", 25),
            [(22.5, [1, 0, -1, 1]), (47.5, [0, 1, 0, 0]), (72.5, [0] * 4), (87.5, [1, 0, 0, 0])],
        ),
        (Exposure("count", 2), [(15, [1, 0, -1, 0]), (30, [0, 1, 0, 1]), (65, [1, 0, 0, 0])]),
        (Exposure("area_count", 2, 2), [(20, [1, 0, -1, 1]), (60, [1, 1, 0, 0])]),
    ],
)
def test_exposures_end_where_their_mode_says(exposure, wanted):
    events = Events([10, 20, 30, 40, 90], [0, 2, 3, 1, 0], [0] * 5, [1, 0, 1, 1, 1], 4, 1)
    assert pictures(exposure, [events]) == wanted


@given(
    st.integers(0, 200),
    st.sampled_from([Exposure("duration", 70_000), Exposure("count", 9), Exposure("area_count", 4, 2)]),
)
def test_pictures_do_not_depend_on_where_chunks_end(random_events, cut, exposure):
    events = random_events(200, 6, 4)
    assert pictures(exposure, [events[:cut], events[cut:]]) == pictures(exposure, [events])


@pytest.mark.parametrize("suffix", ["mp4", "gif", "avi"])
def test_a_film_shows_on_in_orange_and_off_in_blue(tmp_path, decode, suffix):
    view(CORNERS, tmp_path / f"a.{suffix}", window_us=1000)
    corners = decode(tmp_path / f"a.{suffix}")[:, [50, -50], [50, -50]]
    assert corners == pytest.approx(np.array([[ORANGE, DARK], [DARK, BLUE], [ORANGE, DARK]]), abs=8)


def test_a_picture_shows_the_window_in_the_middle(tmp_path, decode):
    view(CORNERS, tmp_path / "a.png", window_us=1000)
    assert np.array_equal(decode(tmp_path / "a.png")[:, [50, -50], [50, -50]], [[DARK, BLUE]])


@pytest.mark.parametrize(
    ("events", "name", "options", "cause"),
    [
        (CORNERS[:0], "a.gif", {}, "no events"),
        (CORNERS, "a.jpg", {}, "end its name with"),
        (CORNERS, "a.gif", {"window_us": 0}, "window_us must be a number from 1"),
        (CORNERS, "a.gif", {"full_scale": 0}, "full scale"),
        (Events([0, 10**12], [0, 0], [0, 0], [0, 0], 1, 1), "a.mp4", {}, "500,000 frames"),
    ],
)
def test_impossible_films_are_refused_and_leave_no_file(tmp_path, events, name, options, cause):
    with pytest.raises(EventError, match=cause):
        view(events, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
