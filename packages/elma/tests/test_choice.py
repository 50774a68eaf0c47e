import torch
from hypothesis import given
from hypothesis import strategies as st

from elma.batch import Forecast
from elma.choice import choose
from elma.geometry import closest_approach
from elma.networks.pairs import TERMS, Pairs


def pairs_of(agents, avoidance):
    first, second = torch.triu_indices(agents, agents, 1)
    strengths = torch.zeros(len(first), TERMS)
    strengths[:, 0] = avoidance
    return Pairs(first, second, strengths, torch.zeros(agents, 1, 2, 2), torch.ones(agents, 1, 2, 1), 0.5)


def futures(positions, weights):
    return Forecast(positions, positions[..., :0], weights)


def head_on():
    """Two people meet head-on. Each most likely swerves north, and else south."""
    x, swerve = torch.linspace(-2, 2, 9), torch.linspace(0, torch.pi, 9).sin()
    paths = [[torch.stack([way * x, side * swerve], 1) for side in (1, -1)] for way in (1, -1)]
    weights = torch.tensor([[0.7, 0.3], [0.55, 0.45]])
    return futures(torch.stack([torch.stack(own) for own in paths]), weights)


def test_without_an_energy_each_agents_likeliest_future_comes_first():
    assert choose(head_on(), pairs_of(2, avoidance=0)).tolist() == [[0, 1], [0, 1]]


def test_two_people_who_meet_head_on_pass_on_opposite_sides():
    first, second = choose(head_on(), pairs_of(2, avoidance=50))
    assert (first != second).all()


@given(st.integers(1, 7), st.integers(1, 6), st.integers(0, 1000))
def test_every_proposed_future_is_dealt_exactly_once(agents, samples, seed):
    torch.manual_seed(seed)
    proposed = futures(torch.randn(agents, samples, 5, 2), torch.randn(agents, samples).softmax(1))
    deal = choose(proposed, pairs_of(agents, avoidance=20))
    assert deal.sort(1).values.tolist() == [list(range(samples))] * agents


def test_the_order_of_agents_does_not_decide_who_gives_way():
    proposed = head_on()
    swapped = Forecast(*(values.flip(0) for values in vars(proposed).values()))
    shares = [
        torch.stack([choose(given, pairs_of(2, avoidance=50))[agent, 0] for _ in range(300)]).float().mean()
        for given, agent in ((proposed, 0), (swapped, 1))
    ]
    assert abs(shares[0] - shares[1]) < 0.12


def test_the_table_holds_the_energy_of_each_combination():
    positions, pairs = torch.randn(3, 4, 4, 2), pairs_of(3, avoidance=1)
    pairs.strengths += torch.rand_like(pairs.strengths)
    picks = torch.tensor([2, 0, 3])
    joint = pairs.energy(positions[torch.arange(3), picks][:, None])[:, 0]
    torch.testing.assert_close(
        pairs.table(positions)[range(3), picks[pairs.first], picks[pairs.second]], joint
    )


@given(st.integers(1, 6), st.integers(0, 1000))
def test_the_closest_approach_is_the_least_distance_along_a_finely_cut_path(steps, seed):
    path = torch.randn(steps, 2, generator=torch.Generator().manual_seed(seed))
    fine = torch.nn.functional.interpolate(path.T[None], 20_001, mode="linear", align_corners=True)[0]
    assert abs(closest_approach(*path.T).sqrt() - fine.norm(dim=0).min()) < 2e-3
