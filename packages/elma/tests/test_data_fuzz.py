"""Whatever is done to a file, its reader gives finite values or a message, and neither hangs nor swells."""

import contextlib
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import elma
from elma.data import kpf
from elma.data.jaad import read_boxes, read_car
from elma.data.titan import read_ego
from elma.data.tracks_recording import split_scenes
from elma.data.tracks_steps import history
from elma.schema import Protocol
from trainkit.errors import UserError

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of processor time")

# Hundreds of times what a sound reader needs. They stop a runaway, and measure nothing.
MOST_CPU_S, MOST_BYTES = 10, 300e6
PROTOCOL = Protocol("ground", "m", 2.5, 10, 8, 12, ())
JUNK = [*",;\"'#\t\r\n\0 .:-/e19x{}[]<>&é", "nan", "1e400", "g0:", "<box>", " PM", "\ufeff"]

BOX = '<box frame="3" xtl="1" ytl="2.5" xbr="30" ybr="40"><attribute name="id">a</attribute></box>'
SAMPLES = {
    "tracks": "frame,agent,x,y,action\n0,007,0.5,1,walk\n0,b,3,4,\n1,007,1.5,1,run\n1,b,3,5,NA\n",
    "seconds": "time,id,x,y,scene\n0,a,0.5,1,s\n0.4,a,1,1,s\n0.8,a,1.5,1,s\n0.8,b,3,5,t\n",
    "clock": "time,id,x,y\n9:59:59.75,a,0,0\n10:00:00.25,a,1,0\n",
    "dates": "frame,time,id,x,y\n1,31/05/2024 10:00:01,a,0,0\n2,31/05/2024 10:00:02,a,1,0\n",
    "sensors": "0.1,images/000006.png,0.1,-0.75,0.1,0.075,\n0.2,images/000012.png,0.2,1,0.2,0,\n",
    "jaad": f'<annotations><track label="ped">{BOX}{BOX}</track></annotations>',
    "car": '<vehicle_info><frame action="stopped" id="0" /></vehicle_info>',
}


def observed(path):
    table = elma.read_tracks(path)
    steps = [history(each, PROTOCOL) for each in split_scenes(table, None if "time" in table else 2.5)]
    assert all(each.step.max() == 0 for each in steps)
    return np.concatenate([each.positions for each in steps])


READERS = dict.fromkeys(["tracks", "seconds", "clock", "dates"], observed) | {
    "sensors": read_ego,
    "jaad": lambda path: read_boxes(path)[["frame", "x", "y", "width", "height"]],
    "car": lambda path: list(read_car(path)),
    "titan": lambda path: elma.titan().parse("clip", [path]).positions,
    "ethucy": lambda path: elma.ethucy().parse("clip", [path]).positions,
    "geom": lambda path: kpf.read_geom(path).drop(columns="agent"),
    "types": lambda path: [len(name) for name in kpf.read_types(path).values()],
    "activities": lambda path: [span[2:] for span in kpf.read_activities(path)],
}


@pytest.fixture
def samples(titan_csv, ethucy_txt, kpf_files):
    whole = kpf_files | {"titan": titan_csv, "ethucy": ethucy_txt}
    return SAMPLES | {kind: "".join(text.splitlines(True)[:4]) for kind, text in whole.items()}


@contextlib.contextmanager
def capped():
    before = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("the reader hangs"))
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_S)
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("kind", READERS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(
    at=st.integers(0, 400),
    removed=st.integers(0, 12),
    junk=st.lists(st.sampled_from(JUNK), max_size=3).map("".join),
    times=st.sampled_from([1, 1, 1, 2000]),
)
def test_any_damage_gives_finite_values_or_a_message(kind, samples, at, removed, junk, times):
    text, path = samples[kind], Path("damaged")
    at = len(text) - at % len(text)
    path.write_bytes((text[:at] + junk * times + text[at + removed :]).encode())
    with capped(), contextlib.suppress(UserError):
        assert np.isfinite(np.asarray(READERS[kind](path), float)).all()


@pytest.mark.parametrize("kind", READERS)
def test_the_undamaged_samples_are_read(kind, samples):
    Path("whole").write_text(samples[kind])
    assert len(READERS[kind](Path("whole")))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("geom", "- " + "g0:" * 300_000),
        ("sensors", "1" + ";" * 300_000 + "x\n"),
        ("jaad", "<annotations>" + '<track label="ped">' * 60_000 + "</track>" * 60_000 + "</annotations>"),
    ],
    ids=["geom", "sensors", "jaad"],
)
def test_repetition_that_would_cost_a_careless_reader_its_square_finds_nothing(kind, text):
    Path("long").write_text(text)
    with capped(), contextlib.suppress(UserError):
        assert not len(READERS[kind](Path("long")))
