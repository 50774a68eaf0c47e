from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

from elma.batch import Forecast
from elma.metrics import (
    CollisionRate,
    InceptionScores,
    JointDisplacement,
    KernelNll,
    MeanAveragePrecision,
    MinDisplacement,
    Scorecard,
    SelfDistance,
    TopDisplacement,
)
from elma.metrics.scorecard import collision_rate

SEEDS = st.integers(0, 1000)


def along_x(values):
    x = torch.tensor(values, dtype=torch.float32)
    return torch.stack([x, torch.zeros_like(x)], dim=-1)


def numbers(scores):
    return {name: float(value) for name, value in scores.items()}


def test_ade_and_fde_each_choose_their_own_best_sample():
    samples = torch.tensor([[[[0.0, 0], [3, 4]], [[0, 8], [0, 2]]], [[[1, 0], [1, 0]], [[9, 9], [9, 9]]]])
    scores = MinDisplacement()(samples, torch.zeros(2, 2, 2))
    assert scores["minADE"] == pytest.approx((2.5 + 1) / 2)
    assert scores["minFDE"] == pytest.approx((2 + 1) / 2)


@given(seed=SEEDS, cut=st.integers(0, 7))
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


@given(seed=SEEDS, levels=st.sampled_from([1, 5, 500]))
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


@pytest.mark.parametrize(("every_class", "expected"), [(False, 100), (True, 50)])
def test_a_class_that_never_occurs_lowers_only_nexts_map(every_class, expected):
    metric = MeanAveragePrecision(2, every_class)
    metric.update(
        torch.tensor([[0.9, 0.9], [0.1, 0.1]]), torch.tensor([[1, 0], [0, 0]]), torch.ones(2, 2) > 0
    )
    assert metric.compute() == expected


@given(seed=SEEDS)
def test_max_map_is_scikit_learns_for_the_best_sample_index(seed):
    rng = np.random.default_rng(seed)
    scores, truth = rng.integers(0, 101, (60, 2, 4)) / 100, rng.random((60, 2)) < 0.4
    result = MeanAveragePrecision(2)(torch.tensor(scores), torch.tensor(truth), torch.ones(60, 2) > 0)
    assert result == pytest.approx(
        100 * max(average_precision_score(truth, scores[..., s]) for s in range(4))
    )


def test_map_tells_the_small_probabilities_of_a_rare_class_apart():
    chances, truth = torch.tensor([[3e-5], [2e-5], [1e-5]]), torch.tensor([[1], [0], [0]])
    assert MeanAveragePrecision(1)(chances, truth, torch.ones(3, 1) > 0) == 100


def test_the_agents_of_a_window_share_a_sample_and_each_counts_once():
    # Window 3 has mean errors of 1 + 5 or 4 + 3, and final errors of 2 + 6 or 4 + 0. Window 7 has one agent.
    samples = along_x([[[0, 2], [4, 4]], [[4, 6], [6, 0]], [[9, 9], [1, 3]]])
    scores = JointDisplacement()(samples, torch.zeros(3, 2, 2), torch.tensor([3, 3, 7]))
    assert numbers(scores) == pytest.approx({"jointADE": (6 + 2) / 3, "jointFDE": (4 + 3) / 3})


def test_the_top_future_is_the_heaviest_or_the_first_of_equals():
    samples = along_x([[[0, 0], [2, 4]], [[5, 7], [0, 0]]])
    scores = TopDisplacement()(samples, torch.zeros(2, 2, 2), torch.tensor([[0.4, 0.6], [0.5, 0.5]]))
    assert numbers(scores) == {"topADE": (3 + 6) / 2, "topFDE": (4 + 7) / 2}


@given(seed=SEEDS)
def test_joint_errors_lie_between_the_least_and_those_of_any_one_sample(seed):
    torch.manual_seed(seed)
    samples, truth, window = torch.randn(8, 4, 3, 2), torch.randn(8, 3, 2), torch.randint(3, (8,))
    least, first = (MinDisplacement()(some, truth) for some in (samples, samples[:, :1]))
    joint = JointDisplacement()(samples, truth, window)
    for kind in ("ADE", "FDE"):
        assert least[f"min{kind}"] <= joint[f"joint{kind}"] <= first[f"min{kind}"] + 1e-6


@given(seed=SEEDS)
def test_self_distances_are_to_the_nearest_other_sample(seed):
    samples = np.random.default_rng(seed).normal(size=(3, 5, 4, 2))
    apart = np.array([[cdist(step, step) for step in agent.swapaxes(0, 1)] for agent in samples])
    expected = {"ASD": np.sort(apart.mean(1))[..., 1].mean(), "FSD": np.sort(apart[:, -1])[..., 1].mean()}
    assert numbers(SelfDistance()(torch.tensor(samples))) == pytest.approx(expected)


@given(seed=SEEDS, count=st.sampled_from([3, 20]), scale=st.sampled_from([0.01, 1, 300]))
def test_nll_is_that_of_scipys_kernel_density_with_a_floor(seed, count, scale):
    rng = np.random.default_rng(seed)
    samples = 1000 + scale * rng.normal(size=(3, count, 4, 2)) @ [[1, 0.8], [0, 0.5]]
    truth = 1000 + scale * rng.normal(size=(3, 4, 2))
    densities = [stats.gaussian_kde(samples[n, :, t].T).logpdf(truth[n, t]) for n, t in np.ndindex(3, 4)]
    result = KernelNll()(torch.tensor(samples), torch.tensor(truth))["NLL"]
    assert result == pytest.approx(-np.maximum(densities, -20).mean())


@pytest.mark.parametrize("direction", [(0, 0), (1, 0), (1, 3)])
def test_samples_on_a_point_or_a_line_get_the_floor(direction):
    samples = torch.arange(5.0)[None, :, None, None] * torch.tensor(direction)
    assert KernelNll()(samples, torch.zeros(1, 1, 2))["NLL"] == 20


def test_agents_that_swap_places_between_steps_collide_only_in_their_own_sample_and_window():
    samples = along_x([[[0, 2], [0, -2]], [[2, 0], [2, 0]], [[9, 9], [9, 9]], [[0, 2], [2, 0]]])
    assert CollisionRate(0.2)(samples, torch.tensor([0, 0, 0, 1]))["collisions"] == 100 * 2 / 8


@given(seed=SEEDS, steps=st.sampled_from([1, 4]))
def test_collisions_are_those_found_by_walking_the_paths_in_tiny_steps(seed, steps):
    rng = np.random.default_rng(seed)
    samples, window = rng.normal(size=(7, 3, steps, 2)).cumsum(2), np.sort(rng.integers(0, 2, 7))
    blend = [np.interp(np.linspace(0, steps - 1, 601), range(steps), unit) for unit in np.eye(steps)]
    fine = np.transpose(blend) @ samples
    gap = np.linalg.norm(fine[:, None] - fine, axis=-1).min(-1)
    gap[(window[:, None] != window) | np.eye(7, dtype=bool)] = np.inf
    rate = float(CollisionRate(0.5)(torch.tensor(samples), torch.tensor(window))["collisions"])
    assert 100 * (gap < 0.5).any(1).mean() - 1e-9 <= rate <= 100 * (gap < 0.501).any(1).mean() + 1e-9


@pytest.mark.parametrize(("unit", "contact"), [("m", 0.2), ("px", 3)])
def test_contact_is_a_fifth_of_a_metre_or_else_half_a_step(unit, contact, small_crowd):
    schema = replace(small_crowd.schema, protocol=replace(small_crowd.protocol, unit=unit), step_length=6)
    assert collision_rate(schema).contact == contact


@given(seed=SEEDS)
def test_inception_and_am_scores_follow_scipys_entropies_group_by_group(seed):
    rng = np.random.default_rng(seed)
    chances, usual, known = rng.random((30, 5, 2)), rng.random(5), rng.random((30, 2)) < 0.7
    expected = []
    for group, members in enumerate([[0, 2, 3], [1, 4]]):
        each = chances[known[:, group]][:, members].swapaxes(1, 2).reshape(-1, len(members))
        each /= each.sum(1, keepdims=True)
        inception = np.exp(stats.entropy(each, each.mean(0), axis=1).mean())
        expected.append(
            [inception, stats.entropy(usual[members], each.mean(0)) + stats.entropy(each.T).mean()]
        )
    metric = InceptionScores("abaab", usual.tolist())
    scores = metric(torch.tensor(chances), torch.tensor(known[:, [0, 1, 0, 0, 1]]))
    assert list(numbers(scores).values()) == pytest.approx(np.mean(expected, axis=0), rel=1e-5)


@pytest.mark.parametrize(("chances", "expected"), [(torch.eye(3), 3), (torch.zeros(3, 3), 1)])
def test_is_counts_the_classes_that_are_surely_forecast_and_am_needs_frequencies(chances, expected):
    scores = InceptionScores("aaa")(chances[..., None], torch.ones(3, 3) > 0)
    assert numbers(scores) == pytest.approx({"IS": expected})


def test_batching_changes_no_score_and_no_state_is_saved(small_crowd):
    def card_of(*batches):
        card, windows = Scorecard(small_crowd.schema), small_crowd.dataset("train")
        for indices in batches:
            batch = small_crowd.collate([windows[index] for index in indices])
            noise = torch.stack([torch.rand(4, 12, 5, generator=seeded(int(key))) for key in batch.key])
            positions = batch.future.positions[:, None] + 3 * noise[..., :2]
            card.update(Forecast(positions, noise[..., 2:], noise[:, :, 0, 0].softmax(1)), batch)
        return card

    seeded = torch.Generator().manual_seed
    whole, parts = card_of(range(30)), card_of(range(1, 30, 2), range(0, 30, 2))
    for one, other in zip(whole.compute(), parts.compute(), strict=True):
        assert one == pytest.approx(other, rel=1e-7)
    assert not whole.state_dict()


def test_next_map_ranks_agents_by_their_highest_probability_over_the_steps(small_crowd):
    batch = small_crowd.collate([small_crowd.dataset("train")[0]])
    actions, horizon = torch.full((len(batch.key), 1, 12, 3), 0.4), torch.zeros(len(batch.key), 3)
    actions[0] = 0
    actions[0, 0, 5, 0] = horizon[0, 0] = 1
    card, paths = Scorecard(small_crowd.schema), batch.future.positions[:, None]
    card.update(Forecast(paths, actions, torch.ones(len(paths), 1)), replace(batch, horizon_actions=horizon))
    assert card.compute()[1]["Next mAP"] == pytest.approx(100 / 3)
