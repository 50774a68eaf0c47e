import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from elma.metrics import MeanAveragePrecision, MinDisplacement


def test_ade_and_fde_each_choose_their_own_best_sample():
    samples = torch.tensor([[[[0.0, 0], [3, 4]], [[0, 8], [0, 2]]], [[[1, 0], [1, 0]], [[9, 9], [9, 9]]]])
    scores = MinDisplacement()(samples, torch.zeros(2, 2, 2))
    assert scores["minADE"] == pytest.approx((2.5 + 1) / 2)
    assert scores["minFDE"] == pytest.approx((2 + 1) / 2)


@given(seed=st.integers(0, 1000), cut=st.integers(0, 7))
def test_errors_are_means_over_agents_however_they_are_batched(seed, cut):
    rng = np.random.default_rng(seed)
    samples, truth = rng.normal(size=(7, 3, 4, 2)), rng.normal(size=(7, 4, 2))
    metric = MinDisplacement()
    for part in (slice(cut), slice(cut, None)):
        metric.update(torch.tensor(samples[part]), torch.tensor(truth[part]))
    best = [
        min(np.hypot(*(path - true).T).mean() for path in paths)
        for paths, true in zip(samples, truth, strict=True)
    ]
    assert metric.compute()["minADE"] == pytest.approx(np.mean(best), rel=1e-5)


@given(seed=st.integers(0, 1000), levels=st.sampled_from([1, 5, 1000]))
def test_map_is_scikit_learns_over_the_labelled_entries_ties_included(seed, levels):
    rng = np.random.default_rng(seed)
    scores = rng.integers(0, levels + 1, (60, 3)) / levels
    truth, labelled = rng.random((60, 3)) < 0.4, rng.random((60, 3)) < 0.8
    metric = MeanAveragePrecision(3)
    for part in (slice(25), slice(25, None)):
        metric.update(*(torch.tensor(array[part]) for array in (scores, truth, labelled)))
    expected = [
        average_precision_score(truth[labelled[:, c], c], scores[labelled[:, c], c]) for c in range(3)
    ]
    assert metric.compute() == pytest.approx(100 * np.mean(expected), rel=1e-5)


def test_a_class_that_never_occurs_does_not_lower_map():
    metric = MeanAveragePrecision(2)
    metric.update(
        torch.tensor([[0.9, 0.9], [0.1, 0.1]]), torch.tensor([[1, 0], [0, 0]]), torch.ones(2, 2) > 0
    )
    assert metric.compute() == 100
