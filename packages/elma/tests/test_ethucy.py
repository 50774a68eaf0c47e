import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import elma
from elma.data.ethucy import read_points
from elma.trivial import carry_on
from trainkit.errors import UserError


def read(text):
    Path("scene.txt").write_text(text)
    return read_points(Path("scene.txt"))[0].reset_index(drop=True)


def test_a_window_holds_the_files_positions_in_metres(ethucy_root):
    data = elma.ethucy()
    batch = data.collate([data.dataset("test")[0]])
    assert (batch.agent.tolist(), batch.frame.tolist()) == (["1", "2"], [850, 850])
    assert batch.future.positions[0].tolist() == [[0.5 * step, 2.25] for step in range(8, 20)]
    assert data.schema.classes == ()


def test_a_model_is_refused_on_the_test_scene_of_another_fold(ethucy_root, fit, refusal):
    checkpoint = fit("--data", "elma.ethucy", "--data.fold=hotel")
    assert "ethucy/biwi_eth_train" in refusal("test", "--ckpt_path", checkpoint, "--data.fold=eth")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\t", "   ").replace(".0 ", " "),
        lambda text: "Frame,Id,X,Y\n" + text.replace("\t", ", "),
        lambda text: "\ufeffScene 4\n\n# metres\n" + text.replace("\t", ",").replace("\n", "\r\n,,,\r\n"),
        lambda text: text.replace("\t", ";").replace(".", ","),
    ],
)
def test_a_file_saved_another_way_reads_the_same(save, ethucy_txt):
    pd.testing.assert_frame_equal(read(save(ethucy_txt)), read(ethucy_txt))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t2.25\n", "\n", "line 1: the row has 3 cells"),
        ("\t-1.5", "\tabc", "line 2: y is 'abc'"),
        ("790.0\t1", "#REF!\t1", "line 3: frame is '#REF!'"),
        ("800.0\t1", "803.0\t1", "line 5: frame is '803.0'"),
        ("\t2.0\t", "\t2.5\t", "line 2: agent is '2.5'"),
        ("780.0\t1.0", "id\tframe\tx\ty\n780.0\t1.0", "in the order frame, agent, x, y"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_line(old, new, message, ethucy_txt):
    with pytest.raises(UserError, match=message):
        read(ethucy_txt.replace(old, new, 1))


@pytest.mark.parametrize("step", [0.05, 20], ids=["25 Hz", "pixels"])
def test_another_rate_or_unit_is_refused(step):
    with pytest.raises(UserError, match=r"not in metres at 2\.5 Hz"):
        read("".join(f"{frame} 1 {step * frame} 0\n" for frame in range(30)))


@pytest.mark.realdata
def test_the_real_folds_give_the_independently_measured_counts_and_baseline(public_data):
    with tarfile.open(public_data / "ethucy.tar.xz") as archive:
        archive.extractall("data", filter="data")
    counts, errors = [], []
    for fold in ("eth", "hotel", "univ", "zara1", "zara2"):
        batches = elma.ethucy(fold=fold).test_dataloader()
        misses = [(carry_on(b.past, 12).positions[:, 0] - b.future.positions)[b.scored] for b in batches]
        distances = torch.cat(misses).norm(dim=-1)
        counts.append(len(distances))
        errors.append([distances.mean().item(), distances[:, -1].mean().item()])
    assert counts == [364, 1_197, 24_334, 2_356, 5_910]
    assert np.mean(errors, axis=0) == pytest.approx([0.534, 1.148], abs=5e-4)
