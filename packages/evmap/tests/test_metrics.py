import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from evmap.data.clip import Labels
from evmap.metrics.coverage import Coverage
from evmap.metrics.detection import Detection
from evmap.metrics.eot import ErrorOverTime
from evmap.trivial import fit_trivial

quick = settings(derandomize=True, database=None, max_examples=40, deadline=None)


def test_eot_matches_a_hand_calculation():
    metric = ErrorOverTime(fallback=1.0, strengths=[2.0, 4.0])
    # Milliseconds 0–1 use the fallback, 2–4 the first value and 5–9 the second. The third comes too late.
    metric.update(torch.tensor([2.0, 5.0, 10.0]), torch.tensor([3.0, 2.0, 99.0]), 2.0, 10, strength=2.0)
    metric.update(torch.tensor([0.0]), torch.tensor([3.6]), 4.0, 100, strength=4.0)
    result = metric.compute()
    assert result["by_strength"].tolist() == pytest.approx([0.25, 0.1])
    assert result["overall"] == pytest.approx(0.175)
    assert result["ratio"][0, [0, 10, -1]].tolist() == [0.5, 1.5, 1.0]


@quick
@given(st.dictionaries(st.integers(0, 120), st.floats(0.5, 9), max_size=8), st.integers(1, 40))
def test_eot_equals_a_loop_over_milliseconds(rows, duration):
    times = [quarter / 4 for quarter in sorted(rows)]
    values = [rows[quarter] for quarter in sorted(rows)]
    newest = [
        [2.0, *(v for t, v in zip(times, values, strict=True) if t <= ms)][-1] for ms in range(duration)
    ]
    metric = ErrorOverTime(2.0)
    metric.update(torch.tensor(times), torch.tensor(values), 3.0, duration)
    assert metric.compute()["overall"] == pytest.approx(np.abs(np.array(newest) / 3 - 1).mean(), abs=1e-5)


@quick
@given(st.lists(st.tuples(st.floats(1, 6), st.integers(2, 30)), min_size=1, max_size=6))
def test_no_other_answer_beats_the_trivial_predictors_on_their_training_data(pairs):
    fitted = fit_trivial([Labels(end, strength, end) for strength, end in pairs])["strength"]

    def eot(by_time):
        return np.mean([np.abs(by_time[:end] / strength - 1).mean() for strength, end in pairs])

    constant, by_time = np.full(30, fitted["constant"]), np.array(fitted["by_time"])
    for other in np.linspace(1, 6, 11):
        assert eot(constant) <= eot(np.full(30, other)) + 1e-9
        assert eot(by_time) <= eot(np.where(np.arange(len(by_time)) % 2, by_time, other)) + 1e-9
    assert eot(by_time) <= eot(constant) + 1e-9


def test_detection_matches_a_hand_calculation():
    truth, answers = torch.zeros(2, 120, dtype=torch.bool)
    truth[40:80] = True
    answers[45:90] = answers[100:102] = answers[:20] = True  # the last lie in the warm-up
    metric = Detection()
    metric.update(answers, truth)
    expected = {"balanced accuracy": (35 / 40 + 48 / 60) / 2, "onset delay ms": 5, "end delay ms": 10}
    assert metric.compute() == pytest.approx(expected | {"false alarms": 2 / 50})


def test_a_missed_change_costs_its_whole_phase():
    metric = Detection()
    metric.update(torch.zeros(100, dtype=torch.bool), torch.arange(100) >= 70)
    assert metric.compute()["onset delay ms"] == 30


def test_coverage_finds_the_widening_of_a_known_distribution():
    truth = torch.randn(20_000, generator=torch.Generator().manual_seed(0)).exp()
    one = torch.ones_like(truth)
    metric = Coverage()
    metric.update(one, one / np.e, one * np.e, truth)
    assert metric.compute() == pytest.approx({"coverage": 0.683, "widening": 1.645}, rel=0.03)
