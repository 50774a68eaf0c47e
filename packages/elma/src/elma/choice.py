"""The energy-guided choice: which of each agent's proposed futures go together in one joint future."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from elma.batch import Forecast
from elma.networks.pairs import Pairs

ROUNDS = 10
# Each joint future counts this much less than the one before it.
DECAY = 0.7
# What a unit of pair energy costs, in mean step lengths of expected error.
ENERGY_PRICE = 0.05
# And what a nat of surprise costs.
SURPRISE = 2.0


def choose(proposed: Forecast, pairs: Pairs) -> Tensor:
    """Deal each agent's S futures to S joint futures, each future once, so that none is lost.

    The deal keeps the pair energy low and puts the safest bets first. Given its partners' deals, an agent's
    best one is an assignment problem. A random half of the agents solves it at a time, so that their order
    decides nothing.

    Returns:
        (N, S) the future that each agent takes in each joint future.
    """
    agents, samples = proposed.weights.shape
    device = proposed.weights.device
    # A diverged network must get as far as its score, where training stops with an explanation.
    risk = _risk(proposed, pairs.step_length).nan_to_num(0, 0, 0)
    table = ENERGY_PRICE * pairs.table(proposed.positions).nan_to_num(0, 0, 0)
    rows = torch.cat([table.mT, table]).flatten(0, 1)
    own, partner = torch.cat([pairs.first, pairs.second]), torch.cat([pairs.second, pairs.first])
    first_row = samples * torch.arange(len(own), device=device)[:, None]
    importance = (1 - DECAY) * DECAY ** torch.arange(samples, device=device)
    alone, deal = importance[:, None] * risk[:, None], risk.argsort(1)
    for _ in range(ROUNDS):
        costs = alone.index_add(0, own, torch.embedding(rows, first_row + deal[partner]))
        moving = torch.rand(agents, device=device) < 0.5
        dealt = [linear_sum_assignment(cost)[1] for cost in costs[moving].cpu().numpy()]
        deal[moving] = torch.from_numpy(np.array(dealt, np.int64).reshape(-1, samples)).to(device)
    return deal


def _risk(proposed: Forecast, step_length: float) -> Tensor:
    """Return each future's (N, S) expected distance from the truth, plus how surprising it would be."""
    paths = (proposed.positions - proposed.positions[:, :1]).flip(2)[:, :, ::2].transpose(1, 2) / step_length
    expected = (torch.cdist(paths, paths).mean(1) * proposed.weights[:, None]).sum(2)
    return expected - SURPRISE * proposed.weights.clamp(min=1e-9).log()
