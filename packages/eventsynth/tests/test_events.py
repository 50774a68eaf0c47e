import pickle

import numpy as np
import pytest

from eventsynth import EventError, Events

GOOD = {"t": [5, 7, 7], "x": [0, 345, 2], "y": [259, 1, 2], "p": [1, 0, 1], "width": 346, "height": 260}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"t": [5, 9, 7]}, "goes back from 9 to 7"),
        ({"t": [0.1, 0.2, 0.3]}, "whole numbers"),
        ({"t": [1, 2, np.inf]}, "outside"),
        ({"t": np.array([1, 2, 2**63], np.uint64)}, "outside"),
        ({"x": [0, 346, 2]}, "346 pixels wide"),
        ({"x": [0, 65537, 2]}, "346 pixels wide"),
        ({"y": [0, -1, 2]}, "260 pixels high"),
        ({"p": [1, -1, 1]}, "0 is OFF"),
        ({"p": [1, 0]}, "equally long"),
        ({"p": ["a", "b", "c"]}, "numbers"),
        ({"width": 0}, "positive"),
        ({"width": 10**5}, "limit"),
    ],
)
def test_invalid_events_are_refused_with_the_cause(change, cause):
    with pytest.raises(EventError, match=cause):
        Events(**GOOD | change)


def test_slices_masks_and_time_ranges_select_events(rows):
    events = Events(**GOOD)
    assert rows(events[1:]) == rows(events.between(7, 8)) == [(7, 345, 1, 0), (7, 2, 2, 1)]
    assert rows(events[events.p == 0]) == [(7, 345, 1, 0)]
    assert rows(events.between(stop_us=7)) == [(5, 0, 259, 1)]


def test_indexing_cannot_break_the_order():
    with pytest.raises(EventError, match="goes back"):
        Events(**GOOD)[::-1]


def test_pieces_join_only_in_order_and_at_one_size():
    events = Events(**GOOD)
    assert Events.concatenate([events[:1], events[:0], events[1:]]) == events
    with pytest.raises(EventError, match="out of order"):
        Events.concatenate([events[1:], events[:1]])
    with pytest.raises(EventError, match="one sensor size"):
        Events.concatenate([events, Events([], [], [], [], 4, 4)])


def test_the_flat_pixel_index_does_not_overflow():
    assert Events(**GOOD).pixel.tolist() == [259 * 346, 346 + 345, 2 * 346 + 2]


def test_tonic_arrays_with_signed_polarity_are_taken(rows):
    array = np.array([(1, 2, 30, -1), (3, 0, 40, 1)], [(name, int) for name in "xytp"])
    assert rows(Events.from_numpy(array, 4, 3)) == [(30, 1, 2, 0), (40, 3, 0, 1)]


def test_events_survive_the_trip_to_a_worker_process():
    assert pickle.loads(pickle.dumps(Events(**GOOD))) == Events(**GOOD)
