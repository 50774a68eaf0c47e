from pathlib import Path

import dv_processing
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventsynth
from eventsynth import EventError, Events, read, write

FORMATS = ["hdf5", "v2e-hdf5", "aedat2", "aedat4", "text", "csv", "npy"]
STORED = Path(__file__).parent / "stored"
TWO = Events([7, 1_000_030], [0, 4], [2, 1], [1, 0], 5, 3)


@st.composite
def streams(draw):
    width, height = draw(
        st.sampled_from([(1, 1), (128, 128), (320, 240), (346, 260), (640, 480), (1024, 768)])
    )
    row = st.tuples(*(st.integers(0, top - 1) for top in (2**31, width, height, 2)))
    return Events(*np.array(sorted(draw(st.lists(row, max_size=8))), int).reshape(-1, 4).T, width, height)


@pytest.mark.parametrize("format", FORMATS)
@given(events=streams())
def test_sparse_streams_of_any_size_read_back_exactly(tmp_path, format, events):
    write(tmp_path / "events", events, format=format, overwrite=True)
    assert read(tmp_path / "events") == events


@pytest.mark.parametrize("format", FORMATS)
def test_long_streams_read_back_whole_in_chunks_and_by_time_range(tmp_path, random_events, format):
    events, path = random_events(150_000, span_us=100_000), tmp_path / "events"
    assert write(path, (events[:10], events[:0], events[10:]), format=format) == 150_000
    chunks = list(eventsynth.read_chunks(path))
    assert len(chunks) > 1
    assert Events.concatenate(chunks) == read(path) == events
    assert read(path, start_us=40_000, stop_us=50_000) == events[(events.t >= 40_000) & (events.t < 50_000)]
    assert read(path, start_us=10**6) == events[:0]


@pytest.mark.parametrize("suffix", ["h5", "aedat4", "txt", "csv", "npy"])
def test_times_since_1970_read_back_exactly(tmp_path, random_events, suffix):
    events = random_events(start_us=1_798_907_707_566_123, width=1280, height=720)
    write(tmp_path / f"events.{suffix}", events)
    assert read(tmp_path / f"events.{suffix}") == events


def test_compressed_hdf5_is_smaller_and_the_same(tmp_path, random_events):
    events = random_events(50_000)
    write(tmp_path / "packed.h5", events, compress=True)
    assert read(tmp_path / "packed.h5") == events
    assert (tmp_path / "packed.h5").stat().st_size < 13 * 50_000 / 2


@pytest.mark.parametrize(
    "name", ["v1.h5", "v1-v2e.h5", "v1.aedat", "v1.aedat4", "v1.txt", "v1.csv", "v1.npy"]
)
def test_version_1_files_still_open(name):
    assert read(STORED / name) == TWO


def test_files_from_a_later_release_ask_for_an_upgrade(tmp_path):
    (tmp_path / "new.txt").write_text("# eventsynth 2 5x3\n7 0 2 1\n")
    with h5py.File(tmp_path / "new.h5", "w") as file:
        file.attrs.update(eventsynth_version=2)
    for name in ("new.txt", "new.h5"):
        with pytest.raises(EventError, match="upgrade"):
            read(tmp_path / name)


def test_inivation_reads_our_aedat4_at_its_true_size_and_seeks_in_it(tmp_path, random_events, rows):
    events = random_events(40_000, 320, 240)
    write(tmp_path / "events.aedat4", events)
    recording = dv_processing.io.MonoCameraRecording(str(tmp_path / "events.aedat4"))
    assert recording.getEventResolution() == (320, 240)
    assert recording.getEventsTimeRange(300_000, 900_000).numpy().tolist() == rows(
        events.between(300_000, 900_000)
    )


def test_plain_libraries_read_what_is_written(tmp_path):
    write(tmp_path / "a.h5", TWO, format="v2e-hdf5")
    for name in ("a.npy", "a.txt"):
        write(tmp_path / name, TWO)
    with h5py.File(tmp_path / "a.h5") as file:
        assert (file["events"].dtype, file["events"][:].tolist()) == (
            "u4",
            [[7, 0, 2, 1], [1_000_030, 4, 1, 0]],
        )
    assert np.load(tmp_path / "a.npy")[["t", "x", "y", "p"]].tolist() == [(7, 0, 2, 1), (1_000_030, 4, 1, 0)]
    assert np.loadtxt(tmp_path / "a.txt").tolist() == [[0.000007, 0, 2, 1], [1.00003, 4, 1, 0]]


@pytest.mark.parametrize(
    ("size", "address"),
    [
        ((346, 260), 257 << 22 | 344 << 12 | 1 << 11),
        ((640, 480), 477 << 11 | 638 << 1 | 1),
        ((128, 128), 125 << 8 | 126 << 1),
    ],
)
def test_aedat2_addresses_are_those_of_jaer(tmp_path, size, address):
    write(tmp_path / "a.aedat", Events([9], [1], [2], [1], *size))
    assert (tmp_path / "a.aedat").read_bytes().endswith(b"\r\n" + np.array([address, 9], ">u4").tobytes())


def test_an_aedat2_event_that_looks_like_a_comment_is_kept(tmp_path):
    events = Events([0x41410D0A], [1023 - 0x214], [511 - 141], [0], 1024, 512)
    write(tmp_path / "a.aedat", events)
    assert (tmp_path / "a.aedat").read_bytes()[-8:-7] == b"#"
    assert read(tmp_path / "a.aedat") == events


@pytest.mark.parametrize(
    ("name", "options", "events", "remedy"),
    [
        ("a.aedat", {}, Events([2**31], [0], [0], [0], 4, 4), "--zero-time"),
        ("a.h5", {"format": "v2e-hdf5"}, Events([2**32], [0], [0], [0], 4, 4), "Use our .h5"),
        ("a.aedat4", {}, Events([-1], [0], [0], [0], 4, 4), "--zero-time"),
        ("a.aedat", {}, Events([0], [0], [0], [0], 1280, 720), "use .h5 or .aedat4"),
        ("a.raw", {}, TWO, "end its name with"),
        ("a.txt", {"compress": True}, TWO, "Only HDF5"),
        ("a.h5", {}, [TWO, TWO], "goes back"),
        ("a.h5", {}, [TWO, Events([], [], [], [], 9, 9)], "for a sensor of"),
        ("a.h5", {}, TWO.to_numpy(), "from_numpy"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_leaves_no_file(tmp_path, name, options, events, remedy):
    with pytest.raises(EventError, match=remedy):
        write(tmp_path / name, events, **options)
    assert not list(tmp_path.iterdir())


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_one(tmp_path):
    def interrupted():
        yield TWO
        raise KeyboardInterrupt

    path = tmp_path / "a.h5"
    path.write_text("earlier")
    with pytest.raises(EventError, match="overwrite"):
        write(path, TWO)
    with pytest.raises(KeyboardInterrupt):
        write(path, interrupted(), overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    write(path, TWO, overwrite=True)
    assert read(path) == TWO


def test_an_impossible_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EventError, match="Cannot write"):
        write(tmp_path / "file" / "a.h5", TWO)
