"""The tensors that pass between data sets, models and metrics.

The N agents of a batch's windows lie along one axis, so nothing is padded and nothing caps their number.
T counts steps, C action classes, F cues, V visual features and S sampled futures. Whatever a mask rules out
holds zero.
"""

from dataclasses import dataclass

import numpy as np
import torch
from lightning_utilities import apply_to_collection
from torch import Tensor


@dataclass
class Tracks:
    """Where agents are and what they do during consecutive steps.

    Attributes:
        positions: (N, T, 2), in the data set's unit.
        sizes: (N, T, 2) width and height of the box; zero where a data set has no boxes.
        cues: (N, T, F) other facts of order one, such as what the camera's car is doing.
        features: (N, T, V) what a backbone sees in the box, each of order one. V is 0 without a backbone.
        actions: (N, T, C), one for each class that applies.
        present: (N, T), whether the agent was seen.
        labelled: (N, T, C), whether anyone recorded if the class applies.
        window: (N,) ascending number of the agent's window. Agents interact only within a window.
    """

    positions: Tensor
    sizes: Tensor
    cues: Tensor
    features: Tensor
    actions: Tensor
    present: Tensor
    labelled: Tensor
    window: Tensor

    def displacements(self) -> Tensor:
        """Return the (N, T − 1, 2) moves between steps, zero beside a gap."""
        return self.positions.diff(dim=1) * (self.present[:, 1:] & self.present[:, :-1])[..., None]


@dataclass
class Batch:
    """Windows of scenes, each holding everyone who is present at its last observed step.

    Attributes:
        past: All that a forecast may depend on.
        future: What happened next.
        key: (N,) number that identifies an agent in a window within its split.
        scene: (N,) name of the agent's scene.
        agent: (N,) the agent's name within that scene.
        frame: (N,) number of the last observed frame.
        horizon_actions: (N, C) one for each class that lasts through the future or starts within it, where a
            data set defines that (ActEV). It holds for the agents whose future is labelled.
    """

    past: Tracks
    future: Tracks
    key: Tensor
    scene: np.ndarray
    agent: np.ndarray
    frame: np.ndarray
    horizon_actions: Tensor | None = None

    @property
    def scored(self) -> Tensor:
        """(N,) mask of the agents that span their window. The others are context."""
        return self.past.present.all(1) & self.future.present.all(1)

    def first(self, windows: int) -> "Batch":
        """Return the first few windows."""
        agents = int((self.past.window < windows).sum())
        return apply_to_collection(self, (Tensor, np.ndarray), lambda values: values[:agents])


@dataclass
class Forecast:
    """Sampled futures. The agents of a window share sample s as one joint future.

    Attributes:
        positions: (N, S, T, 2), in the data set's unit.
        actions: (N, S, T, C) probabilities.
        weights: (N, S) probability of each of an agent's futures.
    """

    positions: Tensor
    actions: Tensor
    weights: Tensor

    def mean_actions(self) -> Tensor:
        """Return the (N, T, C) probabilities of the actions, over all futures."""
        return (self.actions * self.weights[:, :, None, None]).sum(1)

    def take(self, index: Tensor) -> "Forecast":
        """Return each agent's futures in the (N, S') `index`."""
        agent = torch.arange(len(index), device=index.device)[:, None]
        return Forecast(*(values[agent, index] for values in vars(self).values()))
