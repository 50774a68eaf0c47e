import contextlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eventsynth
import evmap
import swarmsim
from evmap.data import recordings
from evmap.data.filming import film
from evmap.data.label_table import read_labels
from evmap.recording import Recording
from trainkit.errors import UserError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Five recordings of strengths 1 to 5, in two formats."""
    root = tmp_path_factory.mktemp("recordings")
    for strength in range(1, 6):
        flock = swarmsim.simulate(swarmsim.NetLogo(max_align_turn=strength), steps=24, seed=strength)
        eventsynth.write(root / (f"{strength}.h5" if strength < 5 else "=5.aedat4"), film(flock, 0))
    return root


def labelled(folder, text):
    shutil.copytree(folder, "mine", dirs_exist_ok=True)
    Path("mine/labels.csv").write_text(text)
    return evmap.recordings("mine")


def test_fit_trains_on_a_folder_of_recordings_and_refuses_a_renamed_training_file(run, folder, capsys):
    rows = "file,strength,split\n1.h5,1,train\n2.h5,2,train\n3.h5,3,train\n4.h5,4,val\n=5.aedat4,5,test\n"
    labelled(folder, rows)
    checkpoint = (
        run("fit --data recordings --data.root mine --trainer.max_epochs 1") / "checkpoints" / "best.ckpt"
    )
    tested = run("test --ckpt_path", checkpoint)
    scores = pd.read_csv(tested / "results.csv", index_col=0)
    assert scores.loc["best constant", "strength EOT"] == pytest.approx(0.8)
    assert set(pd.read_csv(tested / "predictions.csv")["file"]) == {"'=5.aedat4"}  # as text, not a formula
    assert evmap.Predictor(checkpoint).predict(eventsynth.read("mine/4.h5"))["strength"].notna().all()
    Path("mine/1.h5").rename("mine/new.h5")
    labelled(folder, "file,strength,split\nnew.h5,1,test\n")
    with pytest.raises(SystemExit):
        run("test --ckpt_path", checkpoint)
    assert "trained on 1 of" in capsys.readouterr().err


def test_a_lead_in_is_taken_off_the_convergence_time_also_in_an_earlier_release_s_cache(
    events, shifted, monkeypatch
):
    monkeypatch.setenv("SWARMCAST_CACHE", "cache")
    late = shifted(events, events.t + 500_000)
    eventsynth.write("late.h5", eventsynth.Events.concatenate([events[:1], late]))
    Path("labels.csv").write_text("file,convergence_ms,split\nlate.h5,560,train\n")
    (labels,) = evmap.recordings(".").reference_labels()
    assert labels.convergence_ms == pytest.approx(60, abs=1)
    (path,) = Path("cache").glob("*/*.npz")
    stored = dict(np.load(path))
    assert np.isnan(stored["convergence_ms"])
    stored["convergence_ms"] = -stored.pop("offset_ms")
    np.savez(path, **stored)
    assert evmap.recordings(".").reference_labels()[0].convergence_ms == labels.convergence_ms


def test_a_validation_split_without_labels_is_refused(run, folder, capsys):
    labelled(folder, "file,strength,split\n1.h5,1,train\n2.h5,,val\n")
    with pytest.raises(SystemExit):
        run("fit --data recordings --data.root mine --trainer.max_epochs 1")
    assert "val split gives no error score" in capsys.readouterr().err


def test_a_table_saved_from_a_spreadsheet_reads_like_a_clean_one(folder):
    clean = labelled(folder, "file,strength,interacting\n1.h5,1.5,1\n2.h5,,0\n").table
    saved = labelled(
        folder, "\ufeffMy flocks\n\nInteracting;File;Strength\r\nYes; 1.h5;1,5\r\n;;\r\nno;2.h5;\r\n"
    ).table
    pd.testing.assert_frame_equal(saved, clean)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("file,strength\n9.h5,1", "line 2: file is '9.h5'"),
        ("file,strength\n1.h5,1\n2.h5,-2", "line 3: strength is '-2'"),
        ("file,strength\n1.h5,1\n1.h5,2", "no earlier row"),
        ("file,strength,split\n1.h5,1,dev", "train, val or test"),
        ("file,strenght,polarization\n1.h5,1,1", "Name it 'strength'"),
        ("file;strength;convergence_ms\n1.h5;2,5;1.200", "thousands separator"),
        ("file,colour\n1.h5,red", "has no labels"),
        ("name,strength\n1.h5,1", "no column named 'file'"),
    ],
)
def test_a_faulty_table_is_refused_at_its_line(folder, text, expected):
    with pytest.raises(UserError, match=expected):
        labelled(folder, text).sources("train")


@pytest.mark.parametrize(
    ("stored", "typed"),
    [("Zoe\u0308.h5", "Zoë.h5"), ("at 9\u202fAM.mov", "at 9\u202fAM.mov"), ("a  b.MOV", "a  b.mov")],
)
def test_a_file_is_found_by_its_name_as_it_reads(stored, typed):
    Path(stored).touch()
    Path("labels.csv").write_text(f"file,strength\n{typed},1", encoding="utf-8")
    assert evmap.recordings(".").table["path"].item().samefile(stored)


PIECES = ["1.h5", "2.h5", "x" * 300, "/", "\\", ".", "\0", "1", "0,5", "yes", "val", "-", ",", ",", "\n", '"']


@settings(derandomize=True, database=None, max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=3), st.lists(st.sampled_from(PIECES), max_size=3))
def test_any_row_gives_existing_files_with_labels_in_range_or_a_message(folder, name, rest):
    path = folder / "any.csv"
    path.write_text(f"file,interacting\n3.h5,1\n{''.join(name)},{''.join(rest)}")
    with contextlib.suppress(UserError):
        table = read_labels(path, folder)
        assert table["path"].map(Path.is_file).all()
        assert table["interacting"].dropna().between(0, 1).all()


def test_a_recording_past_the_limit_is_refused_before_the_rest_is_read(events, monkeypatch):
    late = eventsynth.Events([20_001_000], [0], [0], [1], 128, 128)
    pieces = iter([events, late, "the rest"])
    monkeypatch.setattr(recordings, "open_recording", lambda path: Recording(pieces, None))
    Path("long.h5").write_text("long")
    Path("labels.csv").write_text("file,strength\nlong.h5,1")
    with pytest.raises(UserError, match="20,000 ticks"):
        evmap.recordings(".").reference_labels()
    assert list(pieces) == ["the rest"]


@pytest.mark.parametrize(("count", "expected"), [(50, "No moving agents were found in a.h5"), (None, "a.h5")])
def test_a_recording_that_is_of_no_use_is_named(events, count, expected):
    eventsynth.write("a.h5", events[:count]) if count else Path("a.h5").write_bytes(bytes(range(256)))
    Path("labels.csv").write_text("file,strength\na.h5,1")
    with pytest.raises(UserError, match=expected):
        evmap.recordings(".").reference_labels()
