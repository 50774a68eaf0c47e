import contextlib
import io
import json
import zipfile
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

import swarmsim
from swarmsim import Boids, NetLogo, load, save

VERSION_1 = Path(__file__).parent / "stored" / "run-v1.npz"


@pytest.fixture(scope="module")
def run():
    return swarmsim.simulate(NetLogo(), agents=5, steps=30, world=(12, 9), schedule={9: {"vision": 2}})


@pytest.mark.parametrize("tracked", [False, True])
def test_an_archive_restores_everything(tmp_path, run, tracked):
    original = (swarmsim.from_tracks(run.positions) if tracked else run)[4:]
    save(tmp_path / "run.NPZ", original)
    np.testing.assert_equal(vars(load(tmp_path / "run.NPZ")), vars(original))


def test_a_version_1_archive_opens_and_its_seed_still_gives_the_same_run():
    stored = load(VERSION_1)
    assert stored.parameter("max_align_turn").tolist() == [3, 3, 3, 5, 5, 5]
    fresh = swarmsim.simulate(NetLogo(), agents=8, steps=5, world=10, schedule={3: {"max_align_turn": 5}})
    assert_allclose(fresh.positions, stored.positions, atol=1e-9)


def test_a_version_1_table_holds_the_same_paths():
    paths = load(VERSION_1.with_suffix(".csv")).unwrapped_positions()
    assert_allclose(paths, load(VERSION_1).unwrapped_positions(), atol=1e-9)


def test_a_table_holds_unwrapped_paths(tmp_path, run):
    save(tmp_path / "run.csv", run)
    table = pd.read_csv(tmp_path / "run.csv")
    assert list(table) == ["frame", "agent", "x", "y", "vx", "vy"]
    steps = table.groupby("agent")[["x", "y"]].diff().dropna()
    assert_allclose(np.hypot(steps.x, steps.y), np.ones(150))
    assert_allclose(table[["x", "y"]].to_numpy() % (12, 9), run.positions.reshape(-1, 2), atol=1e-9)


def test_three_dimensional_tracks_with_gaps_survive_a_table(tmp_path):
    tracks = swarmsim.simulate(Boids(), agents=12, steps=4, world=(9, 9, 9)).positions
    tracks[2, 3] = np.nan
    save(tmp_path / "run.csv", swarmsim.from_tracks(tracks))
    assert_allclose(load(tmp_path / "run.csv").unwrapped_positions(), tracks, atol=1e-9)


def test_a_gif_holds_the_rendered_frames(tmp_path, run):
    save(tmp_path / "run.gif", run, size=45, fps=20, background=30)
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.info["duration"] == 50
        frames = [np.array(frame.convert("L")) for frame in ImageSequence.Iterator(gif)]
    assert_array_equal(frames, swarmsim.render(run, 45, background=30))


def test_an_mp4_of_odd_size_shows_the_rendered_frames_at_the_given_rate(tmp_path, run):
    save(tmp_path / "run.mp4", run, size=(121, 90), fps=25, frames_per_tick=2)
    with av.open(tmp_path / "run.mp4") as video:
        assert video.streams.video[0].average_rate == 25
        frames = np.array([frame.to_ndarray(format="gray") for frame in video.decode(video=0)], float)
    assert frames.shape == (61, 90, 122)
    assert np.abs(frames[..., :121] - swarmsim.render(run, (121, 90), frames_per_tick=2)).mean() < 1.5


def test_a_file_is_replaced_only_on_request(tmp_path, run):
    (path := tmp_path / "run.npz").write_text("precious")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save(path, run)
    assert path.read_text() == "precious"
    save(path, run, overwrite=True)
    assert len(load(path)) == 31


def test_an_archive_from_a_later_release_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "run.npz", swarmsim=json.dumps({"version": 2}))
    with pytest.raises(ValueError, match="version 2, not 1; upgrade"):
        load(tmp_path / "run.npz")


def test_cut_and_foreign_archives_are_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(VERSION_1.read_bytes()[:900])
    np.savez(tmp_path / "foreign.npz", xy=np.zeros(3))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="damaged or was not saved by swarmsim"):
            load(path)


def test_pickled_objects_are_never_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    np.savez(tmp_path / "objects.npz", swarmsim=np.array([{}], object))
    with pytest.raises(ValueError, match="not a whole array of numbers"):
        load(tmp_path / "objects.npy")
    with pytest.raises(ValueError, match="Object arrays cannot be loaded"):
        load(tmp_path / "objects.npz")


def use(run):
    """Take a run through every kind of kernel, and return its last picture."""
    swarmsim.measure(run)
    with contextlib.suppress(ValueError):  # a state that cannot be continued
        swarmsim.simulate(NetLogo(), steps=1, start=run)
    return swarmsim.render(run, (9, 7), agent_length=min(run.world) / 4, frames_per_tick=2)[-1]


@pytest.mark.usefixtures("capped")
@pytest.mark.filterwarnings("ignore")
@given(
    state=arrays(
        float, (2, 2, 3, 2), elements=st.floats() | st.floats(-1, 11) | st.sampled_from([0, 10, 5e-324])
    ),
    wrap=st.booleans(),
)
def test_no_numbers_in_an_archive_lead_a_kernel_out_of_bounds(tmp_path, state, wrap):
    """Indices are checked when the tests run with NUMBA_BOUNDSCHECK=1 or NUMBA_DISABLE_JIT=1."""
    save(tmp_path / "wild.npz", swarmsim.Run(*state, 10, wrap), overwrite=True)
    assert use(load(tmp_path / "wild.npz")).max() <= 220


@pytest.mark.usefixtures("capped")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("part", ["archive", "positions.npy", "swarmsim.npy", "bare array"])
@given(
    place=st.integers(0, 10**4), junk=st.binary(min_size=1, max_size=2) | st.sampled_from([b"(", b"9", b'"'])
)
def test_damaged_numpy_files_give_a_run_or_a_message(tmp_path_factory, part, place, junk):
    def damaged(data):
        at = place % len(data) // (1 + 7 * (place % 2))  # half of them near the header
        return data[:at] + junk + data[at + len(junk) :]

    path = tmp_path_factory.getbasetemp() / ("damaged.npy" if part == "bare array" else "damaged.npz")
    with zipfile.ZipFile(VERSION_1) as whole, zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in whole.namelist():
            archive.writestr(name, damaged(whole.read(name)) if name == part else whole.read(name))
        outer = {"archive": VERSION_1.read_bytes(), "bare array": whole.read("positions.npy")}
    path.write_bytes(damaged(outer[part]) if part in outer else packed.getvalue())
    try:
        run = load(path)
    except ValueError as error:
        outcome = str(error).startswith("cannot read")
    else:
        outcome = use(run).shape == (7, 9)
    assert outcome
