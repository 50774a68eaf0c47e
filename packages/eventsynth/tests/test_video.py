import av
import numpy as np
import pytest
from PIL import Image

import eventsynth
from eventsynth import EventError, Video


def seen(source, **options):
    """Return the frames and times that reach the sensor, without interpolation unless it is asked for."""
    batches = list(Video(source, **{"max_motion_px": None} | options).batches())
    return np.concatenate([b.frames for b in batches]), np.concatenate([b.times_us for b in batches]).tolist()


def test_a_video_keeps_its_size_grey_levels_and_clock(clip, blob):
    frames, times = seen(clip)
    assert np.abs(frames.astype(int) - blob(10 + 2 * np.arange(21))).max() <= 1
    assert times == list(range(0, 800_001, 40_000))


def test_a_variable_frame_rate_is_honoured(tmp_path, encode, blob):
    path = encode(tmp_path / "uneven.mp4", blob(range(5)), fps=100, ticks=[0, 1, 5, 6, 30])
    assert seen(path)[1] == [0, 10_000, 50_000, 60_000, 300_000]
    assert seen(path, fps=1000)[1] == [0, 1000, 2000, 3000, 4000]


def test_a_phone_video_is_turned_upright(tmp_path, clip):
    data = bytearray(clip.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array(
        [0, 1 << 16, 0, -1 << 16, 0], ">i4"
    ).tobytes()  # a quarter clockwise
    (tmp_path / "portrait.mp4").write_bytes(data)
    assert np.array_equal(seen(tmp_path / "portrait.mp4")[0], np.rot90(seen(clip)[0], -1, (1, 2)))


def test_a_tag_that_is_not_utf_8_does_not_matter(tmp_path, clip):
    (tmp_path / "tagged.mp4").write_bytes(clip.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert np.array_equal(seen(tmp_path / "tagged.mp4")[0], seen(clip)[0])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_time_range_is_in_playback_seconds_and_slow_motion_rescales_it(tmp_path, encode, blob, suffix):
    path = encode(tmp_path / f"clip.{suffix}", blob(range(21)))
    frames, times = seen(path, start_s=0.28, stop_s=0.4, slowdown=8)
    assert np.array_equal(frames, seen(path)[0][7:11])
    assert times == [0, 5000, 10_000, 15_000]


def test_frames_are_cropped_and_then_averaged_down():
    source = np.random.default_rng(0).uniform(0, 255, (2, 11, 15))
    frames, _ = seen(source, fps=1, crop=(1, 2, 3, 0), width=6)
    assert frames == pytest.approx(source[:, 3:, 1:13].reshape(2, 4, 2, 6, 2).mean((2, 4)), abs=1e-3)


def test_an_image_folder_is_read_in_natural_order(tmp_path):
    for number, name in enumerate(["shot1.png", "Shot2.PNG", "shot10.bmp", "shot100.tif"]):
        Image.new("RGB", (5, 3), (50 * number, 0, 0)).save(tmp_path / name)
    (tmp_path / "notes.txt").write_text("not a frame")
    (tmp_path / "._shot1.png").write_text("macOS leaves these")
    assert seen(tmp_path, fps=10)[0][:, 0, 0].tolist() == [0, 15, 30, 45]


def test_sixteen_bit_images_keep_their_depth(tmp_path):
    for name, level in (("1.png", 30_000), ("2.png", 30_010)):
        Image.fromarray(np.full((3, 5), level, np.uint16)).save(tmp_path / name)
    assert seen(tmp_path, fps=10)[0][:, 0, 0] == pytest.approx([30_000 / 257, 30_010 / 257])


def test_an_array_file_gives_the_events_of_the_array(tmp_path, blob):
    np.save(tmp_path / "frames.npy", blob(range(30)))
    video = Video(tmp_path / "frames.npy", fps=30, max_motion_px=None)
    assert eventsynth.convert(video) == eventsynth.convert(blob(range(30)), fps=30)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_interpolated_frames_are_far_closer_to_the_truth_than_blends(blob, dtype):
    truth = blob(np.arange(20, 27)).astype(float)
    frames, times = seen(truth[::6].astype(dtype), fps=10, max_step_s=0.0167)
    blends = np.linspace(truth[0], truth[-1], 7)
    assert times == [0, 16_667, 33_333, 50_000, 66_667, 83_333, 100_000]
    assert np.abs(frames - truth).mean() < np.abs(blends - truth).mean() / 4


def test_interpolation_follows_the_motion_and_skips_still_frames(blob):
    _, times = seen(blob([20, 20, 25.5]), fps=10, max_motion_px=1)
    assert times[:2] == [0, 100_000]
    assert len(times) - 2 in (6, 7)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (700, 9), (64, 4000)])
def test_frames_of_any_shape_can_be_interpolated(shape):
    source = np.stack([np.full(shape, level, np.uint8) for level in (100, 120)])
    assert np.unique(seen(source, fps=1, max_step_s=0.5)[0][1]).tolist() == [110]


@pytest.mark.compiled
def test_the_batch_size_does_not_change_the_events(clip):
    assert eventsynth.convert(Video(clip, batch_frames=3)) == eventsynth.convert(clip)


def test_a_stream_yields_events_before_it_has_read_the_last_frame(tmp_path, blob):
    for k, frame in enumerate(blob(range(20))):
        Image.fromarray(frame).save(tmp_path / f"{k}.png")
    (tmp_path / "20.png").write_bytes(b"")
    chunks = eventsynth.stream(Video(tmp_path, fps=10, batch_frames=4))
    assert len(next(chunks)) > 0
    with pytest.raises(EventError, match=r"20\.png"):
        list(chunks)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start_s": 5}, "fewer than two frames"),
        ({"start_s": 0.5, "stop_s": 0.2}, "before the stop"),
        ({"crop": (32, 32, 0, 0)}, "leaves nothing"),
        ({"crop": (1, 2)}, "four counts"),
        ({"slowdown": 0}, "slowdown"),
        ({"width": 0}, "positive"),
    ],
)
def test_impossible_options_are_refused(clip, options, cause):
    with pytest.raises(EventError, match=cause):
        seen(clip, **options)


def test_folders_need_images_of_one_size_and_a_rate(tmp_path):
    with pytest.raises(EventError, match="no images"):
        seen(tmp_path, fps=1)
    Image.new("L", (4, 4)).save(tmp_path / "1.png")
    Image.new("L", (5, 4)).save(tmp_path / "2.png")
    with pytest.raises(EventError, match="--fps"):
        seen(tmp_path)
    with pytest.raises(EventError, match="5x4"):
        seen(tmp_path, fps=1)


@pytest.mark.parametrize("options", [{}, {"movflags": "faststart"}])
def test_a_truncated_video_is_not_taken_for_a_whole_one(tmp_path, encode, blob, options):
    path = encode(tmp_path / "cut.mp4", blob(np.arange(100) / 2), **options)
    with av.open(str(path)) as container:
        packet_starts = [packet.pos for packet in container.demux() if packet.size]
    path.write_bytes(path.read_bytes()[: packet_starts[50]])
    with pytest.raises(EventError, match="truncated"):
        seen(path)


@pytest.mark.parametrize("first_tick", [0, 500])
def test_a_truncated_matroska_file_is_not_taken_for_a_whole_one(tmp_path, encode, blob, first_tick):
    path = encode(tmp_path / "cut.mkv", blob(np.arange(100) / 2), ticks=range(first_tick, first_tick + 100))
    assert len(seen(path)[1]) == 100
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(EventError, match=r"truncated: it ends at .* of 4\.00 s"):
        seen(path)
