import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import swarmsim

NAN = np.nan
PLAIN = "frame,agent,x,y\n0,2,1.5,2\n0,10,7,8\n1,2,2.5,2\n2,2,3.5,4\n2,10,7,9\n"
TRACKS = [[(1.5, 2), (7, 8)], [(2.5, 2), (NAN, NAN)], [(3.5, 4), (7, 9)]]
HEADER, *ROWS = PLAIN.splitlines()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "tracks.csv"

    def load(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return swarmsim.load(path, **options)

    return load


def test_velocity_is_the_last_step_or_after_a_gap_the_next_and_never_spans_a_gap():
    x = np.array([0, 1, 3, NAN, 10, 14, NAN, 20])
    run = swarmsim.from_tracks(np.stack([x, np.zeros(8)], axis=1)[:, None])
    assert_allclose(run.velocities[:, 0, 0], [1, 1, 2, NAN, 4, 4, NAN, NAN])


def test_tracks_are_moved_into_a_world_of_their_own_and_remember_where_they_were():
    tracks = np.array(TRACKS) * 100 - 5000
    run = swarmsim.from_tracks(tracks)
    assert np.nanmin(run.positions) > 0
    assert (np.nanmax(run.positions, axis=(0, 1)) < run.world).all()
    assert_allclose(run.unwrapped_positions(), tracks)
    light = swarmsim.render(run, 256).sum(axis=(1, 2))
    assert_allclose(light / light[1], [2, 1, 2], rtol=0.02)


def test_masked_positions_are_gaps_and_the_callers_array_is_left_alone():
    tracks = np.ma.masked_equal(np.nan_to_num(TRACKS, nan=-1), -1)
    assert_allclose(swarmsim.from_tracks(tracks).unwrapped_positions(), TRACKS)
    assert_array_equal(tracks.data, np.nan_to_num(TRACKS, nan=-1))


@pytest.mark.parametrize(
    ("tracks", "world", "message"),
    [
        (np.zeros((5, 2)), None, r"shape \(frames, agents, 2 or 3\)"),
        (np.full((5, 2, 2), NAN), None, "no position"),
        (np.full((5, 2, 2), np.inf), None, "mark gaps with NaN"),
        (TRACKS, 5, "outside the world"),
        (TRACKS, (10, 10, 10), "have 2 axes"),
    ],
)
def test_arrays_that_are_not_tracks_are_refused(tracks, world, message):
    with pytest.raises(ValueError, match=message):
        swarmsim.from_tracks(tracks, world)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "   "),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", "\n,,,\n\n"),
        'Trial 4, "left tank\n\n' + PLAIN,
        PLAIN.replace(HEADER, "Frame,Track ID,POS_X (px),POS_Y (px)"),
        PLAIN.replace("\n1,", "\n10,").replace("\n2,", "\n20,"),
        PLAIN.replace(HEADER, f"{HEADER}\nFrame,Track ID,X,Y\n,,(pixel),(pixel)"),
        PLAIN.replace(",2,", ",é,").replace("1,é", "1,e\u0301"),
        PLAIN.replace(",2,", ",A,").replace(",10,", ",a,"),
        "title\n" * 49 + PLAIN,
        PLAIN + "1,10,NaN,\n",
        "\n".join([HEADER, *reversed(ROWS)]),
        "\n".join([f",{HEADER},z", *(f"{index},{row}," for index, row in enumerate(ROWS))]),
    ],
)
def test_tables_as_people_save_them_give_the_same_tracks(read, text):
    assert_allclose(read(text, world=10).positions, TRACKS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        (HEADER, "no rows"),
        ("title\n" * 50 + PLAIN, "first 50 lines hold no header"),
        (PLAIN + "3,2.0,1,1\n", "'2.0' in line 7 and '2' in line 2 may be one agent"),
        (PLAIN + "3,Bo,1,1\n4,bo,1,1\n", "'bo' in line 8 and 'Bo' in line 7 may be one agent"),
        (PLAIN.replace("agent", "who"), "no header that names agent;"),
        (PLAIN.replace("y\n", "y,X\n"), "2 columns named x"),
        (PLAIN + "\n3,2,far,1\n", "line 8: x is 'far'"),
        (PLAIN + "3,2,inf,1\n", "line 7: x is 'inf'"),
        (PLAIN + "3.5,2,1,1\n", "line 7: frame is '3.5'"),
        (PLAIN + "3,,1,1\n", "line 7: agent is ''"),
        (PLAIN + "2,10,1,1\n", "line 7 repeats agent '10' in frame 2"),
        (PLAIN + "3,2,1,5,1\n", "line 7: the cell past the header's last"),
        (PLAIN + "3,2,1,5,1,5\n", "more cells than the header"),
        (PLAIN + '3,2,"1,234",1\n', "line 7: the comma in '1,234'"),
        (PLAIN + '3,2,"12,34.5",1\n', "line 7: x is '12,34.5'.*without thousands separators"),
        ("frame;agent;x;y\n0;a;1.234;1.400\n", "line 2: the point in '1.234' may mark decimals or thousands"),
        ("frame agent x y\n0 a 990 5\n1 a 1.010 5\n", r"line 3: the point in '1.010'.*--decimal \."),
        ("frame;agent;x;y\n0;a;1,5;1.234\n", "line 2: y is '1.234'"),
        ("frame;agent;x;y\n0;a;1,234;5\n", "line 2: the comma in '1,234' may mark decimals or thousands"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_the_place(read, content, message):
    with pytest.raises(ValueError, match=f"cannot read .*tracks.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize("mark", ",.")
def test_the_decimal_option_settles_an_ambiguous_mark(read, mark):
    run = read(f"frame;agent;x;y\n0;a;1{mark}234;5\n", decimal=mark, world=9)
    assert_allclose(run.positions, [[(1.234, 5)]])


@pytest.mark.parametrize(
    ("cells", "position"),
    [
        ("1,234.5\t5.25", (1234.5, 5.25)),
        ("1.234,5\t5,25", (1234.5, 5.25)),
        ("1\xa0234,5\t1 000", (1234.5, 1000)),
        ("1.234\t5.250", (1.234, 5.25)),
    ],
)
def test_marks_whose_meaning_is_clear_need_no_option(read, cells, position):
    assert_allclose(read(f"frame\tagent\tx\ty\n0\ta\t{cells}\n", world=2000).positions, [[position]])


@pytest.mark.parametrize("row", ["1,200;a;1.5;2", "1.200;a;1,5;2", "1 200;a;1;2"])
def test_a_frame_number_may_group_its_thousands(read, row):
    assert read(f"frame;agent;x;y\n{row}\n").first_tick == 1200


def test_an_agent_s_name_never_reaches_a_spreadsheet(read, tmp_path):
    swarmsim.save(tmp_path / "out.csv", read("frame,agent,x,y\n0,=1+1,1,2\n0,@SUM(A1),3,4\n"))
    assert [row.split(",")[1] for row in (tmp_path / "out.csv").read_text().splitlines()] == [
        "agent",
        "0",
        "1",
    ]


def test_a_stray_frame_number_is_refused_before_it_fills_the_memory(read):
    with pytest.raises(MemoryError, match="check the frame column"):
        read(PLAIN + "1000000000000,2,1,1\n")


@pytest.mark.usefixtures("capped")
@given(st.integers(0, len(PLAIN)), st.text(',;"\n\r\0 .-e0129x', max_size=6))
def test_a_damaged_table_gives_a_run_inside_its_world_or_a_message(read, place, junk):
    try:
        run = read(PLAIN[:place] + junk + PLAIN[place + 1 :])
    except (ValueError, MemoryError) as error:
        message = str(error)
    else:
        assert not ((run.positions < 0) | (run.positions > run.world)).any()
        return
    assert ";" in message or "no rows" in message  # cause; remedy


@pytest.mark.realdata
def test_a_real_school_of_fish_is_polarized_and_can_be_drawn(swarms):
    run = swarmsim.load(swarms / "fish_100.npy")
    assert swarmsim.polarization(run).mean() == pytest.approx(0.68, abs=0.01)
    assert swarmsim.render(run).any(axis=(1, 2)).all()


@pytest.mark.realdata
def test_real_termites_are_read_from_a_trackers_table(swarms):
    run = swarmsim.load(swarms / "termites_8.csv")
    assert (len(run), run.agents, run.first_tick) == (2799, 8, 3)
    assert_allclose(run.unwrapped_positions()[0, 1], (1054.9995071463775, 424.45128963364544))
