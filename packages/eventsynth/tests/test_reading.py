import contextlib
import hashlib
import json
import subprocess
import sys

import dv_processing
import h5py
import hdf5plugin
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventsynth
from eventsynth import EventError, Events, read

EVT2 = b"% evt 2.0\n% geometry 640x480\n"
EVT3 = b"% format EVT3;height=720;width=1280\n% end\n"
DAT = b"% Version 2\n% Height 240\n% Width 304\n\x0c\x08"
DAVIS = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\r\n"


@pytest.fixture
def binary(tmp_path):
    def make(header, words=(), dtype="<u4"):
        (tmp_path / "recording").write_bytes(header + np.array(words, dtype).tobytes())
        return tmp_path / "recording"

    return make


def test_evt2_joins_time_words_skips_triggers_and_survives_the_wrap(binary, rows):
    def event(low, x, y, p):
        return p << 28 | low << 22 | x << 11 | y

    words = [event(1, 1, 1, 1), 0x8FFFFFFF, event(63, 639, 479, 1), 0xA0000101, 0x80000002, event(5, 3, 4, 0)]
    assert rows(read(binary(EVT2, words))) == [(2**34 - 1, 639, 479, 1), (2**34 + 133, 3, 4, 0)]


def test_evt3_decodes_vectors_repeated_time_words_and_the_wrap(binary, rows):
    words = [0x8FFF, 0x6005, 0x0010, 0x2803, 0x8FFF, 0x6005, 0x3020, 0x4801, 0x5002, 0x8000, 0x6001, 0x2007]
    late = 0xFFF005
    events = read(binary(EVT3, words, "<u2"))
    assert (events.width, events.height) == (1280, 720)
    assert rows(events) == [
        (late, 3, 16, 1),
        (late, 32, 16, 0),
        (late, 43, 16, 0),
        (late, 45, 16, 0),
        (2**24 + 1, 7, 16, 0),
    ]


def test_dat_takes_its_size_from_the_header_and_survives_the_wrap(binary, rows):
    events = read(binary(DAT, [2**32 - 2, 1 << 28 | 239 << 14 | 303, 3, 2 << 14 | 1]))
    assert (events.width, events.height, rows(events)) == (
        304,
        240,
        [(2**32 - 2, 303, 239, 1), (2**32 + 3, 1, 2, 0)],
    )


def test_a_clock_that_wraps_between_blocks_keeps_counting(binary):
    t = 2**32 + np.arange(-(2**16), 2**16 + 5)
    assert np.array_equal(read(binary(DAT, t % 2**32, "<u8")).t, t)


def test_davis_frame_imu_and_trigger_words_are_not_events(binary, rows):
    words = [1 << 31 | 5 << 22, 1, 179 << 22 | 238 << 12 | 1 << 11, 2, 1 << 31 | 3 << 10, 3, 1 << 10, 4]
    assert rows(read(binary(DAVIS, words, ">u4"))) == [(2, 1, 0, 1)]


def test_dvs128_has_its_own_layout(binary, rows):
    header = b"#!AER-DAT2.0\r\n# AEChip: ch.unizh.ini.jaer.chip.retina.DVS128\r\n"
    assert rows(read(binary(header, [127 << 8 | 125 << 1, 8, 1 << 15, 9, 1, 10], ">u4"))) == [
        (8, 2, 0, 1),
        (10, 127, 127, 0),
    ]


def test_aedat2_without_a_chip_asks_for_the_size(binary, rows):
    path = binary(b"#!AER-DAT2.0\r\n", [259 << 22 | 344 << 12, 5], ">u4")
    with pytest.raises(EventError, match="--size"):
        read(path)
    assert rows(read(path, size=(346, 260))) == [(5, 1, 0, 0)]


@pytest.mark.parametrize("compression", ["NONE", "LZ4", "ZSTD_HIGH"])
def test_inivation_s_aedat4_is_read_past_its_other_streams(tmp_path, random_events, rows, compression):
    events, store = random_events(), dv_processing.EventStore()
    for row in rows(events):
        store.push_back(*row)
    writer_type = dv_processing.io.MonoCameraWriter
    config = writer_type.DAVISConfig(
        "camera", (346, 260), getattr(dv_processing.CompressionType, compression)
    )
    writer = writer_type(str(tmp_path / "a.aedat4"), config)
    writer.writeFrame(dv_processing.Frame(1, np.zeros((260, 346), np.uint8)))
    writer.writeImu(dv_processing.IMU(2, *[0.0] * 10))
    writer.writeEvents(store)
    del writer
    assert read(tmp_path / "a.aedat4") == events


@pytest.fixture
def dsec(tmp_path, random_events):
    events = random_events(5000, 640, 480)
    with h5py.File(tmp_path / "dsec.h5", "w") as file:
        for (name, column), dtype in zip(
            events.columns._asdict().items(), ("u4", "u2", "u2", "u1"), strict=True
        ):
            file.create_dataset(f"events/{name}", data=column.astype(dtype), **hdf5plugin.Blosc())
        file["t_offset"] = 50_000_000_000
    return tmp_path / "dsec.h5"


def test_dsec_times_include_their_offset(dsec, random_events):
    wanted = random_events(5000, 640, 480, start_us=50_000_000_000)
    assert read(dsec, size=(640, 480)) == wanted
    assert read(dsec, size=(640, 480), start_us=50_000_500_000) == wanted.between(50_000_500_000)


@pytest.mark.parametrize(
    ("setup", "said"), [("", "5,000"), ("sys.modules['hdf5plugin'] = None", "pip install hdf5plugin")]
)
def test_the_blosc_plugin_is_loaded_or_named(dsec, setup, said):
    code = f"import sys, eventsynth.cli\n{setup}\neventsynth.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "info", dsec], capture_output=True, text=True)
    assert said in done.stdout + done.stderr


def test_a_size_that_is_not_stored_is_asked_for_and_never_guessed(tmp_path, rows):
    with h5py.File(tmp_path / "v2e.h5", "w") as file:
        file["events"] = np.array([[1, 1, 0, 1], [2, 9, 5, 0]], np.uint32)
    with pytest.raises(EventError, match=r"span 10x6.*--size"):
        read(tmp_path / "v2e.h5")
    with pytest.raises(EventError, match="8 pixels wide"):
        read(tmp_path / "v2e.h5", size=(8, 8))
    assert read(tmp_path / "v2e.h5", size="fit") == Events([1, 2], [1, 9], [0, 5], [1, 0], 10, 6)


@pytest.mark.parametrize(
    "array",
    [
        np.array([(9, 5, 10, True), (1, 7, 20, False)], [("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "?")]),
        np.array(
            [(1e-5, 9, 5, 1), (2e-5, 1, 7, -1)],
            [("timestamp", ">f8"), ("x", ">u2"), ("y", "i8"), ("polarity", "i1")],
        ),
        np.array([[9, 5, 10, 1], [1, 7, 20, 0]]),
    ],
)
def test_numpy_files_are_read_by_field_name_or_by_value(tmp_path, rows, array):
    np.save(tmp_path / "a.npy", array)
    assert rows(read(tmp_path / "a.npy", size=(10, 10))) == [(10, 9, 5, 1), (20, 1, 7, 0)]


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"t": 1}], object))
    with pytest.raises(EventError, match="Python objects"):
        read(tmp_path / "a.npy")


def test_slight_disorder_is_sorted_with_a_warning_even_across_blocks(binary):
    t = np.arange(2**17)
    t[[10, 11, 2**16 - 1, 2**16]] = t[[11, 10, 2**16, 2**16 - 1]]
    path = binary(DAT, t, "<u8")
    for reader in (read, lambda path: Events.concatenate(eventsynth.read_chunks(path))):
        with pytest.warns(UserWarning, match="out of order by up to 1 µs"):
            assert np.array_equal(reader(path).t, np.arange(2**17))


def test_wide_disorder_cannot_be_streamed(binary):
    with pytest.raises(EventError, match="too far out of order"):
        list(eventsynth.read_chunks(binary(DAT, np.roll(np.arange(3 * 2**16), -(2**16)), "<u8")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not an event file"),
        (b"Dear diary,\nnothing happened.\n", "no rows of four numbers"),
        (b"#!AER-DAT3.1\r\n", "AEDAT 1 or 3"),
        (b"% evt 2.1\n% end\n", "EVT 2.1"),
        (b"% Version 2\n\x0e\x08", "neither EVT2"),
        ("1 2 3 0\n".encode("utf-16"), "UTF-8"),
        (EVT2 + b"\0\0\0", "truncated"),
        (EVT3 + b"\0", "truncated"),
        (DAT + b"\0\0\0\0", "truncated"),
        (DAVIS[:30], "truncated"),
        (DAVIS + b"#" * 2**24 + b"\n", "header is longer than the limit"),
        (b"#!AER-DAT4.0\r\n" + (2**28 + 1).to_bytes(4, "little"), "packet past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_empty_foreign_and_truncated_files_name_the_cause(binary, content, cause):
    with pytest.raises(EventError, match=f"recording.*{cause}"):
        read(binary(content))


@pytest.mark.parametrize("suffix", ["h5", "aedat", "aedat4", "npy"])
def test_our_own_files_cut_short_are_called_truncated(tmp_path, random_events, suffix):
    path = tmp_path / f"a.{suffix}"
    eventsynth.write(path, random_events())
    path.write_bytes(path.read_bytes()[:-1001])
    with pytest.raises(EventError, match="truncated"):
        read(path)


@pytest.mark.usefixtures("capped")
@pytest.mark.parametrize("chunks", [(100, 4), None])
def test_hdf5_rows_that_were_never_written_are_not_events(tmp_path, chunks):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("events", (10**12, 4), np.uint32, chunks=chunks)[: 100 if chunks else 0] = 1
    with pytest.raises(EventError, match="more rows than were written"):
        read(tmp_path / "a.h5", size=(4, 4))


def test_missing_files_folders_and_other_hdf5_are_explained(tmp_path):
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file["weights"] = [1.0]
    for name, cause in (("absent.h5", "no such file"), (".", "folder"), ("model.h5", "weights")):
        with pytest.raises(EventError, match=cause):
            read(tmp_path / name)


@pytest.mark.usefixtures("capped")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", ["hdf5", "v2e-hdf5", "aedat2", "aedat4", "text", "csv", "npy", EVT2, EVT3, DAT]
)
@given(edits=st.lists(st.tuples(st.integers(0, 10**5), st.binary(max_size=3)), min_size=1, max_size=4))
def test_damaged_files_give_valid_events_or_an_event_error(tmp_path, random_events, kind, edits):
    path = tmp_path / "damaged"
    if isinstance(kind, bytes):
        path.write_bytes(kind + np.array([0x80018001, 0x00402005] * 20, "<u4").tobytes())
    else:
        eventsynth.write(path, random_events(20), format=kind, overwrite=True)
    data = bytearray(path.read_bytes())
    for place, new in edits:
        data[place % len(data) : place % len(data) + max(1, len(new))] = new
    path.write_bytes(data)
    with contextlib.suppress(EventError):
        events = read(path)
        assert (np.diff(events.t) >= 0).all()
        assert ((events.pixel >= 0) & (events.pixel < events.width * events.height)).all()


@pytest.mark.realdata
@pytest.mark.parametrize(
    "name",
    [
        "prophesee_evt2.raw",
        "prophesee_evt3.raw",
        "inivation.aedat4",
        "ncars.dat",
        "header_only.aedat",
        "v2e.h5",
        "v2e.aedat",
        "v2e.txt",
    ],
)
def test_real_recordings_match_independent_readers(real_data, name):
    wanted = json.loads((real_data / "events" / "expected.json").read_text())[name]
    size = {"v2e": (346, 260), "ncars": "fit"}.get(name.partition(".")[0])
    events = read(real_data / "events" / name, size=size)
    assert (events.width, events.height) == (wanted["width"] or 78, wanted["height"] or 42)
    assert (len(events), events.p.sum()) == (wanted["count"], wanted["on_count"])
    table = np.stack(events.columns, axis=1).astype("<i8")
    if name == "v2e.txt":
        twin = np.stack(read(real_data / "events" / "v2e.h5", size=size).columns, axis=1)
        assert (np.abs(table - twin).max(axis=0) <= [1, 0, 0, 0]).all()
    elif len(events):
        assert hashlib.sha256(table.tobytes()).hexdigest() == wanted["events_sha256"]
