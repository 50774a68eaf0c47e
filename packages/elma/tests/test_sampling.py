import pytest
import torch

from elma.langevin import langevin
from elma.replay import ReplayBuffer


@pytest.mark.parametrize("temperature", [1.0, 0.25])
def test_langevin_samples_the_gaussian_of_a_quadratic_energy(temperature):
    samples = langevin(lambda x: (x - 3) ** 2 / 2, torch.zeros(4000), 400, 0.2, temperature)
    assert samples.mean() == pytest.approx(3, abs=0.06)
    assert samples.var() == pytest.approx(temperature, rel=0.1)


def test_a_steep_energy_cannot_throw_a_chain_far_away():
    assert langevin(lambda x: 1e9 * x**2, torch.ones(100), 5, 0.01).abs().max() < 2


def test_a_chain_resumes_only_under_its_own_key_and_when_wanted():
    buffer = ReplayBuffer(capacity=10)
    buffer.store(torch.tensor([1, 2, 3]), torch.tensor([[10.0], [20.0], [30.0]]))
    start = buffer.resume(torch.tensor([2, 11, 3, 4]), torch.zeros(4, 1), torch.tensor([1, 1, 0, 1]).bool())
    assert start.flatten().tolist() == [20, 0, 0, 0]


def test_keys_that_share_a_slot_never_swap_chains():
    buffer, keys = ReplayBuffer(capacity=7), torch.arange(1, 100)
    buffer.store(keys, keys.float())
    start = buffer.resume(keys, torch.zeros(99), torch.ones(99).bool())
    assert (start == keys).sum() == 7
    assert (start == 0).sum() == 92
