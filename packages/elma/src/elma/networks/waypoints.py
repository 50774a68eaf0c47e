"""The instants at which the energy looks at a future, and the variables that a chain moves."""

import numpy as np
import torch
from torch import Tensor, nn

from elma.networks.viewpoint import Viewpoint


class Waypoints(nn.Module):
    """Every `stride`-th step, counted back from the last. The paper's stride is 1.

    An activity is an (N, S, T, 2 + C) tensor: the mean velocity on the way to each waypoint, in the agent's
    own coordinates, and then the action vector there.
    """

    steps: Tensor
    gaps: Tensor
    interval: Tensor
    blend: Tensor

    def __init__(self, steps: int, stride: int) -> None:
        super().__init__()
        chosen = np.arange(steps - 1, -1, -stride)[::-1].copy()
        blend = [np.interp(range(steps), chosen, unit) for unit in np.eye(len(chosen))]
        interval = np.searchsorted(chosen, range(steps))
        self.register_buffer("steps", torch.tensor(chosen), persistent=False)
        self.register_buffer("gaps", torch.tensor(np.diff(chosen, prepend=-1))[:, None], persistent=False)
        self.register_buffer("interval", torch.tensor(interval), persistent=False)
        self.register_buffer("blend", torch.tensor(np.stack(blend, 1), dtype=torch.float32), persistent=False)

    def activity(self, positions: Tensor, actions: Tensor, view: Viewpoint) -> Tensor:
        """Sample (N, S, steps, 2) positions and (N, S, steps, C) actions at the waypoints."""
        offsets = view.local(positions[:, :, self.steps] - view.origin[:, None, None])
        velocities = offsets.diff(dim=2, prepend=torch.zeros_like(offsets[:, :, :1])) / self.gaps
        return torch.cat([velocities, actions[:, :, self.steps]], dim=-1)

    def offsets(self, activity: Tensor) -> Tensor:
        """Return where an activity leads, in the agent's own coordinates."""
        return (activity[..., :2] * self.gaps).cumsum(2)

    def spread(self, change: Tensor, view: Viewpoint) -> tuple[Tensor, Tensor]:
        """Turn a change of activity into changes of the positions and of the actions at every step.

        Both are linear between waypoints. Before the first, actions change as they do there.
        """
        return view.world(change[:, :, self.interval, :2].cumsum(2)), self.blend @ change[..., 2:]
