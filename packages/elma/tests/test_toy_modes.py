"""The paper's sampler on a problem whose answer is known."""

from dataclasses import asdict

import pytest
import torch

import elma
from elma.batch import Batch, Tracks
from elma.schema import Protocol, Schema

# A walker has come from the west, and turns left, goes on or turns right.
MODES, SHARES, SPREAD = torch.tensor([[0.0, 1], [1, 0], [0, -1]]), [0.5, 0.3, 0.2], 0.1
PAST = torch.tensor([[-2.0, 0], [-1, 0], [0, 0]])
SCHEMA = Schema(Protocol("ground", "m", 1, 1, 3, 1, ()), (), step_length=1, centre=(0, 0), spread=1)


def alone(positions):
    present, nothing = torch.ones(positions.shape[:2], dtype=torch.bool), positions[..., :0]
    window = torch.arange(len(positions))
    return Tracks(positions, 0 * positions, nothing, nothing, nothing, present, nothing.bool(), window)


def examples(count):
    ends = MODES[torch.tensor(SHARES).multinomial(count, replacement=True)] + SPREAD * torch.randn(count, 2)
    return Batch(alone(PAST.expand(count, -1, -1)), alone(ends[:, None]), torch.arange(count), *[None] * 3)


def from_noise(steps):
    model = elma.Elma("noise", 1000, steps, step_size=0.25, temperature=0.1, replay=0.97, stride=1)
    model.build(asdict(SCHEMA))
    return model


def test_chains_from_noise_find_every_mode_in_about_its_proportion():
    model = from_noise(steps=6)  # the replay buffer lets short chains mix
    optimizer = torch.optim.Adam(model.parameters(), 0.02, betas=(0.5, 0.95), foreach=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 200)
    for _ in range(200):
        optimizer.zero_grad()
        model.losses(examples(128))["energy"].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
    patient = from_noise(steps=200)
    patient.load_state_dict(model.state_dict())
    distance, mode = torch.cdist(patient.forecast(examples(1).past)[0].positions[0, :, 0], MODES).min(1)
    # A fifth of the chains start this near to a mode, and nearest to them in the shares 3 : 2 : 3.
    assert (distance < 0.6).float().mean() > 0.6
    assert (mode.bincount() / len(mode)).tolist() == pytest.approx(SHARES, abs=0.1)
