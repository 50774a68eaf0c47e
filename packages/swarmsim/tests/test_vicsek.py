import numpy as np
import pytest

import swarmsim
from swarmsim import Vicsek


def test_without_noise_all_take_the_mean_heading_around_them_at_once(state):
    start = state([(1, 1), (1.8, 1), (2.6, 1)], degrees=[0, 60, 120], world=5)
    vx, vy = swarmsim.simulate(Vicsek(noise=0), steps=1, start=start).velocities[1].T
    np.testing.assert_allclose(np.degrees(np.arctan2(vy, vx)), [30, 60, 90])


def test_noise_is_uniform_within_half_of_eta_to_either_side():
    vx, vy = swarmsim.simulate(Vicsek(noise=1), agents=1, steps=3000).velocities[:, 0].T
    turns = np.diff(np.unwrap(np.arctan2(vy, vx)))
    np.testing.assert_allclose(
        np.quantile(turns, [0, 0.25, 0.5, 0.75, 1]), np.linspace(-0.5, 0.5, 5), atol=0.03
    )


@pytest.mark.compiled
def test_order_gives_way_to_disorder_as_noise_rises():
    rules = [Vicsek(noise) for noise in (0.1, 1, 2, 3, 4, 2 * np.pi)]
    runs = swarmsim.simulate_many(rules, range(6), agents=100, steps=1000, world=5)
    order = [swarmsim.polarization(run[400:]).mean() for run in runs]
    assert order[0] > 0.99
    assert order[2] > 0.6 > 0.4 > order[4]
    assert order == sorted(order, reverse=True)
    assert order[-1] == pytest.approx(np.sqrt(np.pi / 400), rel=0.1)  # of 100 independent headings
