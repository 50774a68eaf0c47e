"""Langevin dynamics (Eq. 12)."""

from collections.abc import Callable

import torch
from torch import Tensor

# The most that one step's drift may change a variable. A steep spot would otherwise throw a chain far away.
MAX_DRIFT = 0.5


def langevin(
    energy: Callable[[Tensor], Tensor],
    start: Tensor,
    steps: int,
    step_size: float,
    temperature: float = 1.0,
    constrain: Callable[[Tensor], Tensor] = lambda state: state,
) -> Tensor:
    """Run chains toward the density exp(−energy / temperature).

    Args:
        energy: Maps states to energies, whose sum is differentiated.
        start: The first states.
        steps: The paper's I.
        step_size: The paper's δ, which is the standard deviation of each step's noise.
        temperature: One is Eq. 12. Lower values give more drift for the same noise.
        constrain: Brings states back into their domain after each step.

    Returns:
        The last states, detached.
    """
    state = start.detach()
    for _ in range(steps):
        with torch.enable_grad():
            probe = state.detach().requires_grad_()
            (gradient,) = torch.autograd.grad(energy(probe).sum(), probe)
        drift = (step_size**2 / (2 * temperature) * gradient).clamp(-MAX_DRIFT, MAX_DRIFT)
        state = constrain(state - drift + step_size * torch.randn_like(state))
    return state
