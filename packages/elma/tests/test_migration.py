from pathlib import Path

import pandas as pd
import pytest

FORMAT_1 = Path(__file__).parent / "stored/crowd-v1.ckpt"


def test_a_checkpoint_of_format_1_scores_as_it_did_in_its_own_release(run):
    table = pd.read_csv(run("validate", "--ckpt_path", FORMAT_1) / "results.csv", index_col="predictor")
    errors, then = table[["minADE", "minFDE"]], [0.867677, 1.566517]
    assert list(errors.loc["proposal without energy"]) == pytest.approx(then, rel=1e-4)
    assert list(errors.loc["ELMA"]) == pytest.approx(then, rel=0.01)
    assert table.loc["proposal without energy", "mAP"] == pytest.approx(36.974, abs=0.05)


def test_a_run_of_format_1_can_be_continued(run):
    folder = run("fit", "--ckpt_path", FORMAT_1, "--trainer.max_epochs=2", "--model.learning_rate=0.003")
    assert pd.read_csv(folder / "metrics.csv")["val/minADE"].dropna().iloc[-1] < 0.9
