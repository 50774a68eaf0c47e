"""Mistakes that were reported in other forecasting projects. Each test names its report on GitHub."""

import shutil
from dataclasses import fields

import pandas as pd
import pytest
import torch

import elma


def walk(agent, steps, frame_step=10, speed=0.5):
    return "".join(f"{frame_step * step}\t{agent}\t{speed * step}\t{agent}\n" for step in steps)


def with_test_scene(root, text):
    (root / "eth/test/biwi_eth.txt").write_text(text)
    return elma.ethucy()


def first_batch(data):
    return data.collate([data.dataset("test")[0]])


@pytest.fixture
def two_futures(ethucy_root):
    """One past. Then both agents walk on, or one leaps away, the other leaves, and a third arrives."""
    past = walk(1, range(8)) + walk(2, range(8))
    futures = (
        walk(1, range(8, 20)) + walk(2, range(8, 20)),
        walk(1, range(8, 20), speed=-0.9) + walk(2, range(8, 10)) + walk(3, range(8, 20)),
    )
    batches = [first_batch(with_test_scene(ethucy_root, past + future)) for future in futures]
    assert not torch.equal(batches[0].future.positions[0], batches[1].future.positions[0])
    return batches


def test_changing_the_future_never_changes_a_forecast(two_futures, make_model):
    """StanfordASL/Trajectron-plus-plus#40: central differences leaked the future."""
    model = make_model(elma.ethucy())
    one, other = (model.sample(batch.past, seed=0)[0] for batch in two_futures)
    assert torch.equal(one.positions, other.positions)


def test_only_observed_steps_and_the_training_split_normalise(two_futures, ethucy_root):
    """Khrylx/AgentFormer#5: the scene's origin used future positions."""
    one, other = (batch.past for batch in two_futures)
    assert all(torch.equal(getattr(one, field.name), getattr(other, field.name)) for field in fields(one))
    (ethucy_root / "eth/train/biwi_hotel_train.txt").write_text(walk(3, range(21)))
    assert (elma.ethucy().schema.centre, elma.ethucy().schema.step_length) == ((5, 3), 0.5)


def test_a_neighbour_is_context_whether_or_not_it_stays(two_futures):
    """Choosing neighbours by whether they last through the future leaks it too."""
    assert [batch.agent.tolist() for batch in two_futures] == [["1", "2"], ["1", "2"]]
    assert [batch.scored.tolist() for batch in two_futures] == [[True, True], [True, False]]


def test_lone_agents_are_kept_and_counted(ethucy_root):
    """Khrylx/AgentFormer#35: windows with one person were dropped."""
    assert "test: 6 agent-windows" in with_test_scene(ethucy_root, walk(1, range(25))).summary("test")


@pytest.mark.parametrize("step", [1, 6, 10])
def test_the_frame_step_is_found_and_printed(step, ethucy_root):
    """StanfordASL/Trajectron-plus-plus#67: two copies of ETH have different frame steps."""
    data = with_test_scene(ethucy_root, walk(1, range(20), frame_step=step))
    assert first_batch(data).past.positions[0, :, 0].tolist() == [0.5 * k for k in range(8)]
    assert f"Frame step {step} in biwi_eth." in elma.ethucy().summary("test")


def test_a_score_is_of_one_fold(ethucy_root):
    """StanfordASL/Trajectron-plus-plus#19: a pooled mean let the largest scene dominate."""
    (ethucy_root / "hotel/test/biwi_hotel.txt").write_text(walk(1, range(119)))
    counts = [sum(b.scored.sum() for b in elma.ethucy(fold=f).test_dataloader()) for f in ("eth", "hotel")]
    assert counts == [3, 100]


def test_both_minima_are_named_beside_constant_velocity(ethucy_root, fit, run):
    """abduallahmohamed/Social-STGCNN#47: minima per agent and per scene shared a table."""
    with_test_scene(ethucy_root, "".join(walk(n, range(20), speed=0.1 * n) for n in range(1, 9)))
    folder = run("test", "--ckpt_path", fit("--data", "elma.ethucy"))
    table = pd.read_csv(folder / "results.csv", index_col="predictor")
    assert table.loc["ELMA", "minADE"] <= table.loc["ELMA", "jointADE"] + 1e-6
    assert table.loc["constant velocity", ["minADE", "jointADE"]].tolist() == pytest.approx([0, 0], abs=1e-4)


def test_a_checkpoint_is_chosen_without_the_test_split(ethucy_root, fit):
    """HarshayuGirase/Human-Path-Prediction#25: the checkpoint was chosen on test data."""
    shutil.rmtree(ethucy_root / "eth/test")
    assert fit("--data", "elma.ethucy").exists()


def test_the_protocol_is_stored_with_the_results(actev_root, fit, run):
    """google/next-prediction#3: another point of the box changed the errors in pixels."""
    folder = run("test", "--ckpt_path", fit("--data", "elma.actev"))
    stored = "".join(path.read_text(errors="ignore") for path in folder.iterdir() if path.is_file())
    assert "8 + 12 steps at 2.5 Hz, bottom centres of boxes in px" in stored


def test_gaps_are_masked_and_counted(ethucy_root):
    """agrimgupta92/sgan#75: a user's own tracks, which had gaps, caused a crash."""
    data = with_test_scene(ethucy_root, walk(1, range(20)) + walk(2, [0, 1, 4, 5, 7, 8]))
    assert first_batch(data).past.present[1].int().tolist() == [1, 1, 0, 0, 1, 1, 0, 1]
    assert "Gaps in tracks: 2." in data.summary("test")
