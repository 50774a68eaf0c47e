import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventsynth import EventError, read

WANTED = [(1500, 30, 20, 1), (2_000_250, 7, 9, 0)]


@pytest.fixture
def parse(tmp_path, rows):
    def from_text(text, **options):
        (tmp_path / "events.txt").write_bytes(text.encode())
        return rows(read(tmp_path / "events.txt", **{"size": (64, 48)} | options))

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        "1500 30 20 1\n2000250 7 9 0\n",
        "0.0015 30 20 1\n2.00025 7 9 −1",
        "1.5e3 3.0e1 2.0e1 1.0e0\n2.00025e6 7.0e0 9.0e0 0.0e0\n",
        "30,20,1500,1\r\n7,9,2000250,0\r\n",
        "30\t20\t+1\t1500\r7\t9\t-1\t2000250\r",
        "   1500  30  20  1\n2000250   7   9  0   # late\n\n",
        "\ufeffPolarity,Y,X,Timestamp\nTrue,20,30,1500\nFalse,9,7,2000250\n",
        "Run 3 of 2024\n\nTime (ms);x;y;p\n1,5;30;20;ON\n;;;\n2000,25;7;9;off\n",
        '"t [ns]","x","y","p","note"\n"1500000","30","20","1","a, b"\n"2000250000","7","9","0",""\n',
        ",t,x,y,p\n0,1500,30,20,1\n1,2000250,7,9,0\n",
        "t, x, y, p,\n1500, 30, 20, 1,\n2000250, 7, 9, 0,\n",
        "t,x,y,p,label\n1500,30,20,1,\n2000250,7,9,0,car\n",
        "t;x;y;p\r\n;;;\r\n1500;30;20;1\r\n# a pause; 1;2;3;1\r\n ; ;;\r\n2000250;7;9;0\r\n;;;",
        "ts,x,y,p\n1500,30,20,1\n2000250,7,9,0\n",
        "t,x,y,p\nms,px,px,-\n1.5,30,20,1\n2000.25,7,9,0\n",
        "% run 3\n% t x y p\n1500 30 20 1\n2000250 7 9 0\n",
        "time   (ms)   x   y  p\n        1.5  30  20  1\n    2000.25   7   9  0\n",
        "# y x t p\n20 30 1500 1\n9 7 2000250 0\n",
        't,x,y,p\n"0,0015",30,20,1\n"2,00025",7,9,0\n',
        "#!events.txt\n# by v2e, with noise labels\n0.0015 30 20 1 1\n2.00025 7 9 0 0\n",
    ],
)
def test_tables_as_people_save_them_give_the_same_events(parse, text):
    assert parse(text) == WANTED


@pytest.mark.parametrize(
    ("name", "microseconds"),
    [
        *((name, 1) for name in (b"ts", b"times", b"Timestamps", b"t_us", b"t (\xb5s)", "t/µs".encode())),
        *((name, 10**6) for name in (b"t_s", b"time (s)", b"timestamp [s]", b"ts_in_s", b"timeSeconds")),
    ],
)
def test_a_final_s_means_seconds_only_where_it_stands_apart(tmp_path, name, microseconds):
    (tmp_path / "a.csv").write_bytes(name + b",x,y,p\n1,2,3,1\n200000,2,3,0\n")
    assert read(tmp_path / "a.csv", size="fit").t.tolist() == [microseconds, 200_000 * microseconds]


def test_e2vid_s_first_line_gives_the_size(tmp_path):
    (tmp_path / "a.txt").write_text("240 180\n0.0015 30 20 1\n")
    events = read(tmp_path / "a.txt")
    assert (events.width, events.height, len(events)) == (240, 180, 1)


def test_a_header_alone_is_no_events(parse):
    assert parse("t,x,y,p\n") == []


@pytest.mark.parametrize(
    ("text", "question", "answer", "first"),
    [
        ("1 2 3 1\n4 5 6 0\n", "--columns", {"columns": "xytp"}, (3, 1, 2, 1)),
        ("9 1500 30 20 1\n", "--columns", {"columns": "_txyp"}, WANTED[0]),
        ("when,across,down,up\n1500,30,20,1\n", "--columns", {"columns": "t,x,y,p"}, WANTED[0]),
        ("t,time,x,y,p\n1,1500,30,20,1\n", "'t' and 'time'", {"columns": "_txyp"}, WANTED[0]),
        ("1.5 30 20 1\n2000.25 7 9 0\n", "--time-unit", {"time_unit": "ms"}, WANTED[0]),
        ("t x y p\n1.0 30 20 1\n2.0 7 9 0\n", "--time-unit", {"time_unit": "s"}, (10**6, 30, 20, 1)),
        ("1605537493718345001 3 2 1\n", "--time-unit", {"time_unit": "ns"}, (1605537493718345, 3, 2, 1)),
        ("t;x;y;p\n1.500;30;20;1\n", "thousands", {"time_unit": "ms"}, WANTED[0]),
    ],
)
def test_what_cannot_be_told_is_asked_for(parse, text, question, answer, first):
    with pytest.raises(EventError, match=question):
        parse(text)
    assert parse(text, **answer)[0] == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,x,y,p\n1,2,3,1\n2,2,", "Line 3 .*truncated"),
        ("t,x,y,p\n1,2,,1\n2,2,3,1\n", "Line 2"),
        ("t,x,y,p\n1,2,3,1\n2,two,3,1\n", "Line 3"),
        ("t,x,y,p\n1,2,3,1\n2,5,2,1,1\n", "Line 3"),
        ("t,x,y,p\n1,2,3,1\n#DIV/0!,2,3,1\n", "Line 3"),
        ("t,x,y,p\n1,2.5,3,1\n", "whole numbers"),
        ("t,x,y,p\n1,2,3,2\n", "p = 2"),
        ("t,x,y,p\n1,2,3,-1\n2,2,3,0\n", "0/1 or ±1"),
        ("t_s,x,y,p\nnan,2,3,1\n", "not a usable time"),
        ("t_us,x,y,p\n1,2,3,1\nnan,2,3,1\n", "not a usable time"),
        ("title\n" * 400 + "1500,30,20,1\n", "no rows of four numbers"),
        ("t;x;y;p\n100 000;2;3;1\n", "thousands separators; one is '100 000;2;3;1'"),
        ("t,x,y,p\n1,70000,3,1\n", "64 pixels wide"),
        ("1" * 400_000, "line longer"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_rows_are_named(parse, text, cause):
    with pytest.raises(EventError, match=cause):
        parse(text)


def test_the_file_is_named_once_when_its_size_is_fitted(parse):
    with pytest.raises(EventError, match=r"^Cannot read [^ ]*events.txt\. Line 3 "):
        parse("t,x,y,p\n1,2,3,1\noops\n", size="fit")


@pytest.mark.usefixtures("capped")
@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(",; \t"), st.integers(0, 45), st.text(',;"#%\n\r\t .-e019xt(', max_size=6))
def test_a_mistyped_table_gives_events_on_the_sensor_or_an_event_error(parse, separator, place, junk):
    text = "t,x,y,p\n1500,30,20,1\n2000250,7,9,0\n2000251,8,9,0\n".replace(",", separator)
    with contextlib.suppress(EventError):
        found = parse(text[:place] + junk + text[place + 1 :])
        assert all(0 <= x < 64 and 0 <= y < 48 and p in (0, 1) for _, x, y, p in found)


def test_a_bad_line_deep_in_a_file_has_its_true_number(parse):
    with pytest.raises(EventError, match="Line 50,002 "):
        parse("t,x,y,p\n" + "1000,2,3,1\n" * 50_000 + "oops\n")


def test_times_that_turn_fractional_late_are_not_taken_for_microseconds(parse):
    with pytest.raises(EventError, match="--time-unit"):
        parse("t,x,y,p\n" + "0,2,3,1\n" * 50_000 + "0.25,2,3,1\n")
