from dataclasses import replace

import numpy as np
import pytest
import torch

import swarmsim
from evmap.augmentation import Symmetries
from evmap.task import SwarmTask

CPU = torch.device("cpu")


@pytest.mark.parametrize(("square", "distinct"), [(True, 8), (False, 4)])
def test_a_walled_view_takes_each_of_its_symmetries_and_no_shift(square, distinct):
    torch.manual_seed(0)
    moved = Symmetries(100, square, False, CPU).move(torch.tensor([0.125, 0.25]), torch.arange(100))
    expected = {(x, y) for x in (0.125, 0.875) for y in (0.25, 0.75)}
    expected |= {(y, x) for x, y in expected if square}
    assert {tuple(point) for point in moved.tolist()} == expected
    assert len(expected) == distinct


def test_moved_frames_are_the_frames_of_the_moved_agents(flock):
    torch.manual_seed(0)
    symmetries, run = Symmetries(12, True, True, CPU), flock[:2]
    frames = torch.from_numpy(swarmsim.render(run, 64, shape="disc"))
    for clip, found in enumerate(symmetries.move_frames(frames.expand(12, -1, -1, -1))):
        positions = 71.0 * symmetries.move(torch.from_numpy(run.positions / 71), torch.tensor(clip)).numpy()
        expected = swarmsim.render(replace(run, positions=positions), 64, shape="disc")
        assert np.abs(found.numpy() - expected.astype(int)).max() <= 3
        assert not torch.equal(found, frames)


def test_training_sees_moved_events_unless_told_not_to(run, monkeypatch):
    forward, seen = SwarmTask.forward, []
    monkeypatch.setattr(SwarmTask, "forward", lambda *args: seen.append(args[1].features) or forward(*args))
    line = (
        "fit --data.train 1 --data.val 1 --model.encoder fourier --model.max_events 8 --trainer.max_steps 1"
    )
    for augment in ("false", "true"):
        run(line, "--model.augment", augment)
    plain, validated, moved, validated_again = (features.float() for features in seen)
    assert not torch.equal(plain[:, :2], moved[:, :2])
    assert torch.equal(plain[:, 2:], moved[:, 2:])
    assert torch.equal(validated, validated_again)
