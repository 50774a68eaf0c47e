from pathlib import Path

import h5py
import numpy as np
import pytest

import eventsynth
from eventsynth import Events, Sensor, Video, read
from eventsynth.cli import main

FEW = Events([5_000_000, 5_500_000, 7_000_000], [0, 1, 2], [3, 2, 1], [1, 1, 0], 4, 4)
V2E_README = (
    "-i input/tennis.mov --overwrite --timestamp_resolution=.003 --auto_timestamp_resolution=False "
    "--dvs_exposure duration 0.005 --output_folder=output/tennis --overwrite --pos_thres=.15 --neg_thres=.15 "
    "--sigma_thres=0.03 --dvs_aedat2 tennis.aedat --output_width=346 --output_height=260 "
    "--stop_time=3 --cutoff_hz=15"
)


@pytest.mark.compiled
def test_a_video_converts_at_its_own_size_as_it_does_in_python(run, clip):
    assert "(64x48, 0.8 s) to clip.h5" in run("convert clip.mp4 --out clip.h5")
    assert read("clip.h5") == eventsynth.convert(clip)


@pytest.mark.compiled
def test_progress_is_shown_unless_quiet(tmp_path, clip, capsys):
    main(["convert", str(clip), "--out", str(tmp_path / "a.h5")])
    assert "%|" in capsys.readouterr().err
    main(["convert", str(clip), "--out", str(tmp_path / "b.h5"), "--quiet"])
    assert capsys.readouterr() == ("", "")


def test_frame_times_and_event_counts_are_stored(run, clip):
    run("convert clip.mp4 --out clip.h5 --batch-size 5")
    times, counts = eventsynth.read_frame_times("clip.h5")
    assert times.tolist() == list(range(0, 800_001, 40_000))
    assert counts.tolist() == [np.count_nonzero(read("clip.h5").t <= time) for time in times]


@pytest.mark.compiled
def test_the_command_in_v2e_s_readme_runs_unchanged(run, tmp_path, encode, blob, decode):
    (tmp_path / "input").mkdir()
    path = encode(tmp_path / "input" / "tennis.mov", blob([20, 22, 24]))
    run(V2E_README)
    video = Video(path, width=346, height=260, max_motion_px=None, max_step_s=0.003)
    events = eventsynth.convert(video, sensor=Sensor(pos_thres=0.15, neg_thres=0.15, cutoff_hz=15))
    assert read("output/tennis/tennis.aedat") == events
    times = np.loadtxt("output/tennis/dvs-video-frame_times.txt")[:, 1]
    assert times[:3] == pytest.approx(events.t[0] / 1e6 + np.array([0.0025, 0.0075, 0.0125]))
    assert decode("output/tennis/dvs-video.avi").shape == (len(times), 260, 346, 3)


@pytest.mark.compiled
def test_v2e_s_flags_keep_their_meaning_in_every_output(run, clip):
    run(
        "-i clip.mp4 -o out --no_preview --skip_video_output --disable_slomo --input_frame_rate 50 --dvs128 "
        "--input_slowmotion_factor 2 --start_time .1 --stop_time .3 --crop (1,2,3,4) --batch_size 4 "
        "--dvs_params noisy --leak_rate_hz 2 --refractory_period .001 "
        "--shot_noise_rate_hz 1 --photoreceptor_noise "
        "--leak_jitter_fraction .2 --noise_rate_cov_decades .3 --dvs_emulator_seed 7 "
        "--dvs_h5 e --dvs_text e --dvs_aedat2 e --dvs_aedat4 e"
    )
    geometry = {"crop": (1, 2, 3, 4), "width": 128, "height": 128}
    video = Video(clip, fps=50, slowdown=2, start_s=0.1, stop_s=0.3, max_motion_px=None, **geometry)
    noise = {"shot_noise_rate_hz": 1, "photoreceptor_noise": True, "leak_jitter_fraction": 0.2}
    sensor = Sensor.preset(
        "noisy", leak_rate_hz=2, refractory_period_s=0.001, noise_rate_cov_decades=0.3, **noise
    )
    wanted = eventsynth.convert(video, sensor=sensor, seed=7)
    names = ["e.aedat", "e.aedat4", "e.h5", "e.txt"]
    assert sorted(path.name for path in Path("out").iterdir()) == [*names, "v2e-args.txt"]
    assert all(read(f"out/{name}") == wanted for name in names)


def test_ddd_output_stores_the_frames_and_source_exposure_follows_them(run, blob, decode):
    np.save("frames.npy", blob([20, 23, 26]))
    run(
        "-i frames.npy --input_frame_rate 10 --dvs_h5 e.h5 --dvs_text None --ddd_output --dvs_exposure source"
    )
    with h5py.File("v2e-output/e.h5") as file:
        assert np.array_equal(file["frame"], blob([20, 23, 26]))
        assert file["frame_ts"][:].tolist() == [0, 100_000, 200_000]
        assert file["frame_idx"][:][[0, -1]].tolist() == [0, len(file["events"])]
    assert np.loadtxt("v2e-output/dvs-video-frame_times.txt").tolist() == [[0, 0.05], [1, 0.15]]
    leading, trailing = decode("v2e-output/dvs-video.avi")[0, 16, [27, 16], 0]
    assert leading > 200 > 50 > trailing


def test_a_folder_in_use_is_numbered_or_refused(run, clip):
    line = "-i clip.mp4 --disable_slomo --dvs_vid None --dvs_h5 e --dvs_emulator_seed 0"
    run(line)
    run(line)
    assert read("v2e-output/e.h5") != read("v2e-output-1/e.h5")
    assert "--overwrite" in run(f"{line} --unique_output_folder False", status=1)


def test_event_files_change_format_with_a_time_range(run, rows):
    eventsynth.write("few.aedat4", FEW)
    run("convert few.aedat4 --out few.csv --start-time 0.5 --zero-time")
    assert rows(read("few.csv")) == [(0, 1, 2, 1), (1_500_000, 2, 1, 0)]


def test_info_describes_a_file_even_without_its_size(run):
    Path("few.txt").write_text("5000000 0 3 1\n5500000 9 2 1\n7000000 2 1 0\n")
    printed = run("info few.txt")
    for fact in ("times in us", "not stored; the events span 10x4", "3 (2 ON, 1 OFF)", "2.000000 s"):
        assert fact in printed


def test_view_films_the_chosen_range(run, decode):
    eventsynth.write("few.h5", FEW)
    run("view few.h5 --out few.gif --window-ms 100 --stop-time 1")
    assert len(decode("few.gif")) == 6


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("convert absent.mp4 --out a.h5", 1, "no such file"),
        ("convert junk.mp4 --out a.h5", 1, "neither a video nor an event file"),
        ("convert clip.mp4", 1, "--out"),
        ("convert --out a.h5", 1, "Name one input"),
        ("convert clip.mp4 --out few.h5", 1, "--overwrite"),
        ("convert few.h5 --out ./few.h5 --stop-time 1 --overwrite", 1, "is the input"),
        ("convert clip.mp4 -o a.h5", 1, "use --out a.h5"),
        ("convert clip.mp4 --out a.h5 --dvs_text b", 1, "--dvs-text"),
        ("convert clip.mp4 --out a.aedat --size 1280x720", 1, "1024x1024"),
        ("convert clip.mp4 --out a.aedat --slowdown 0.0001", 1, "holds times from"),
        ("convert clip.mp4 --out a.h5 --pos-thres -1", 1, "pos_thres"),
        ("convert clip.mp4 --out a.h5 --size big", 2, "346x260"),
        ("convert clip.mp4 --out a.h5 --colour", 2, "--colour"),
        ("convert few.h5 --out a.h5 --dvs346", 1, "already holds events"),
        ("-i clip.mp4 --synthetic_input dots", 1, "--synthetic_input is not supported"),
        ("-i clip.mp4 --cs_lambda_pixels=3", 1, "--cs_lambda_pixels is not supported"),
        ("-i clip.mp4 --dvs_exposure forever", 1, "duration SECONDS"),
        ("-i clip.mp4 --ddd_output", 1, "--dvs_h5"),
        ("info clip.mp4", 1, "not an event file"),
        ("info few.h5 --start-time 2 --stop-time 1", 1, "later than"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run, clip, tmp_path, line, status, cause):
    eventsynth.write("few.h5", FEW)
    Path("junk.mp4").write_text("not a video")
    message = run(line, status)
    assert cause in message
    assert message.count("\n") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.mp4", "few.h5", "junk.mp4"]
