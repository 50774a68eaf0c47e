from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import elma
from elma.data import tracks_table
from elma.data.tracks_recording import split_scenes
from elma.data.tracks_steps import history, resample
from elma.schema import Protocol
from trainkit.errors import UserError

PROTOCOL = Protocol("ground", "m", 2.5, 10, 8, 12, ())
CLEAN = "frame,agent,x,y,action\n0,007,0.5,1,walk\n0,NA,3,4,\n10,007,1.5,1,none\n10,NA,3,5,NA\n"
reuses_its_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(text, **columns):
    Path("a.csv").write_bytes(text.encode())
    return elma.read_tracks("a.csv", columns).reset_index(drop=True)


def observed(rows, fps=None, clock="frame"):
    """Return the observed (step, x) of each agent, from rows of clock, agent and x."""
    table = pd.DataFrame(rows, columns=[clock, "agent", "x"]).assign(y=0)
    (recording,) = split_scenes(tracks_table.check_tracks(table, {}), fps)
    row, step, positions = history(recording, PROTOCOL)
    names = recording.names[recording.agent[row]]
    return {n: dict(zip(step[names == n], positions[names == n, 0].round(6), strict=True)) for n in names}


@reuses_its_folder
@given(
    header=st.sampled_from(["Frame No.,Track ID,Pos X (m),pos_y,Behaviour", "FRAME,id,X,Y,activity"]),
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    title=st.sampled_from(["", "\ufeff", "Tracks by time, exported\n\n"]),
    cell=st.sampled_from(["{}", '"{}"', " {} "]),
)
def test_however_a_table_is_saved_names_stay_text_and_blank_labels_are_missing(
    header, separator, newline, title, cell
):
    rows = [header, *CLEAN.splitlines()[1:], "20,007,,,walk"]
    saved = title + newline.join(separator.join(map(cell.format, row.split(","))) for row in rows)
    assert read(saved.replace(".5", ",5") if separator == ";" else saved).to_dict("list") == {
        "frame": [0, 0, 10, 10],
        "agent": ["007", "NA", "007", "NA"],
        "x": [0.5, 3, 1.5, 3],
        "y": [1, 4, 1, 5],
        "action": ["walk", "", "none", ""],
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("agent", "tag", "no 'agent' column"),
        ("agent,x,y,action", "id,x,y,track_id", "both 'id' and 'track_id'"),
        ("1.5", "1.5 m", "line 4: x is '1.5 m'"),
        ("1.5", "1e30", "line 4: x is '1e30'"),
        ("10,007", ",007", "line 4: frame is ''"),
        ("10,007", "10,", "line 4: agent is ''"),
        ("10,007", "0,007", "lines 2 and 4: agent '007'"),
        ("x,y", "x (m),y (ft)", "Give both one unit"),
        ("007", "7" * 201, "201 characters"),
        (CLEAN[23:], "", "no row with a position"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_table_is_refused_with_its_cause(old, new, message):
    Path("a.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(UserError, match=message):
        split_scenes(elma.read_tracks("a.csv"), 25)


def test_another_spelling_is_no_new_scene_or_agent():
    table = read("frame,id,x,y,scene\n0,e\u0301,0,0,HALL\n1,é,1,0,Hall\n2,é,2,0,Hall\n2,É,2,0,Hall\n")
    (recording,) = split_scenes(table, None)
    assert (recording.name, list(recording.names)) == ("Hall", ["É", "é"])


def test_an_agent_is_one_whether_its_number_is_saved_whole_or_as_a_float():
    (recording,) = split_scenes(read("frame,id,x,y\n0,7,0,0\n1,7,1,0\n2,7.0,2,0\n2,07,2,0\n"), None)
    assert list(recording.names[recording.agent]) == ["7", "7", "7", "07"]


def test_columns_can_be_named_and_left_out():
    table = read("t,tag,x,y,z,action\n4,a,1,2,3,walk\n", frame="T", agent="tag", y="z", action="")
    assert table.to_dict("records") == [{"frame": 4, "agent": "a", "x": 1, "y": 3}]


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("t", ["7", "7.5"]),
        ("Time (ms)", ["7000", "7500"]),
        ("time", ["9:59:59.75", "10:00:00.25"]),
        ("time", ["11:59:59.75 AM", "12:00:00.25 PM"]),
        ("time", ["03:59.5", "04:00"]),
        ("time", ["0 days 23:59:59.500000", "1 days 00:00:00"]),
        ("time", ["5/31/2024 11:59:59.5 PM", "6/1/2024 12:00:00.0 AM"]),
        ("time", ["01/02/2024 10:00:00.25", "01/02/2024 10:00:00.75"]),
        ("timestamp", ["2024-05-31 23:59:59.5", "2024-06-01T00:00:00"]),
        ("time", ["31.05.2024 10:00:00.25", "31.05.2024 10:00:00.75"]),
        ("datetime", ["2024-03-31T01:59:59.5+01:00", "2024-03-31T03:00:00+02:00"]),
    ],
)
def test_times_half_a_second_apart_give_two_frames_a_second(heading, times):
    table = read(f"{heading},id,x,y\n" + "".join(f"{time},a,0,0\n" for time in times))
    assert split_scenes(table, None)[0].fps == 2


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024 10:00:00", "02/02/2024 10:00:00"], "could be swapped"),
        (["31/05/2024 10:00:00", "soon"], "line 3: time is 'soon'"),
        (["2024-05-31 10:00:00Z", "2024-05-31 10:00:01"], "line 3.*with a zone"),
        (["10:00", "10:01"], "line 2: time is '10:00'"),
        (["59:59.5", "00:00.0"], "full hour"),
        (["23:59:59", "00:00:00"], "midnight"),
        (["45365.41666", "45365.41667"], "days"),
    ],
)
def test_ambiguous_times_are_refused(times, message):
    with pytest.raises(UserError, match=message):
        split_scenes(read("time,id,x,y\n" + "".join(f"{time},a,0,0\n" for time in times)), None)


@pytest.mark.parametrize(
    ("columns", "fps", "message"),
    [
        ({"time": [0, 1]}, 30, "give 1 rows a second, but fps is 30"),
        ({"frame": [0, 1], "time": [1, 0]}, None, "do not rise"),
    ],
)
def test_times_that_contradict_the_frames_are_refused(columns, fps, message):
    with pytest.raises(UserError, match=message):
        split_scenes(tracks_table.check_tracks(pd.DataFrame(columns).assign(id=1, x=0, y=0), {}), fps)


def test_a_pause_in_the_times_is_kept_although_the_frames_go_on():
    table = pd.DataFrame({"frame": range(6), "time": [0, 0.5, 1, 60, 60.5, 61], "id": 1, "x": 0, "y": 0})
    (recording,) = split_scenes(tracks_table.check_tracks(table, {}), None)
    assert (recording.fps, recording.seconds.tolist()) == (2, table["time"].tolist())


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("b.csv", {}, "no file at b.csv"),
        ("a.xlsx", {}, "Save its sheet as CSV"),
        ("a.csv", {"speed": "x"}, "no column 'speed'"),
        ("a.csv", {"x": "y", "y": "y"}, "named for two things"),
    ],
)
def test_a_wrong_file_or_choice_of_columns_is_refused(name, columns, message):
    Path("a.xlsx").write_bytes(b"PK")
    Path("a.csv").write_text(CLEAN)
    with pytest.raises(UserError, match=message):
        elma.read_tracks(name, columns)


@pytest.mark.parametrize("digits", [0, 2])
def test_rounded_stamps_beside_frames_give_the_true_rate(digits):
    frame = np.arange(1200)
    table = pd.DataFrame({"frame": frame, "time": (frame / 60).round(digits), "id": 1, "x": 0, "y": 0})
    assert split_scenes(tracks_table.check_tracks(table, {}), None)[0].fps == pytest.approx(60, rel=0.01)


def test_limits_on_bytes_rows_and_agents_are_refused(monkeypatch):
    assert len(observed([(0, agent, agent) for agent in range(1000)], fps=25)) == 1000
    with pytest.raises(UserError, match="1,001 agents at once"):
        observed([(0, agent, agent) for agent in range(1001)], fps=25)
    for limit, message in (("MOST_ROWS", "more than 3 rows"), ("MOST_BYTES", "larger than")):
        monkeypatch.setattr(tracks_table, limit, 3)
        with pytest.raises(UserError, match=message):
            read(CLEAN)


@given(st.lists(st.floats(0.05, 0.99), min_size=1, max_size=30), st.floats(-5, 5))
def test_resampling_agrees_with_numpy(intervals, start):
    time = start + np.cumsum([0, *intervals])
    positions = np.column_stack([np.sin(time), time**2])
    _, step, between = resample(np.zeros(len(time)), time, positions, interval=1e-9)
    assert step.tolist() == list(range(int(np.ceil(time[0] - 2e-11)), int(np.floor(time[-1] + 2e-11)) + 1))
    assert between[:, 0] == pytest.approx(np.interp(step, time, positions[:, 0]))


def test_steps_count_back_from_the_last_frame_and_bridge_only_short_gaps():
    frames = [frame for frame in range(104) if not (40 < frame < 70 or 88 < frame < 94)]
    assert observed([(frame, "a", frame) for frame in frames], fps=30) == {
        "a": {-7: 19, -6: 31, -2: 79, -1: 91, 0: 103}
    }


def test_a_newcomer_keeps_its_velocity_and_who_has_left_is_dropped():
    rows = [(frame, "new", frame) for frame in range(95, 101)] + [(100, "once", 7), (99, "gone", 0)]
    assert observed(rows, fps=30) == {"new": {-1: 88, 0: 100}, "once": {0: 7}}


def test_agents_that_are_stamped_in_turn_are_brought_to_one_instant():
    rows = [(t + lag, name, t + lag) for t in (0, 0.4, 0.8) for name, lag in (("a", 0), ("b", 0.1))]
    assert observed(rows, clock="time") == {name: {-2: 0.1, -1: 0.5, 0: 0.9} for name in "ab"}


def test_a_jump_over_the_edge_of_a_wrapping_world_is_no_move():
    assert observed([(frame, "a", frame % 50) for frame in range(103)], fps=2.5) == {
        "a": {-2: 0, -1: 1, 0: 2}
    }


def test_a_first_step_after_standing_is_no_jump():
    assert len(observed([(n, "a", n % 2 / 1000 + (n == 7)) for n in range(8)], fps=2.5)["a"]) == 8


def test_milliseconds_taken_for_seconds_are_refused():
    with pytest.raises(UserError, match=r"time \(ms\)"):
        observed([(33 * n, "a", n) for n in range(9)], clock="time")
