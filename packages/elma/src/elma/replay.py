"""The replay buffer of persistent contrastive divergence (Tieleman and Hinton, 2009)."""

import torch
from torch import Tensor


class ReplayBuffer:
    """Where the chains of training examples last stopped.

    A chain belongs to one history, so it is filed under its example's key; a later key that falls in the same
    slot evicts it. This is no `nn.Module`: each process keeps its own, and checkpoints stay small.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._keys = torch.full((capacity,), -1)
        self._states = torch.empty(0)

    def resume(self, keys: Tensor, fresh: Tensor, wanted: Tensor) -> Tensor:
        """Return (N, ...) starting states: the stored one where it is `wanted` and exists, else `fresh`."""
        if not len(self._states):
            return fresh
        slots = keys % self.capacity
        found = wanted & (self._keys[slots] == keys)
        start = fresh.clone()
        start[found] = self._states[slots[found]]
        return start

    def store(self, keys: Tensor, states: Tensor) -> None:
        """File the (N, ...) last states of chains."""
        if not len(self._states):
            self._keys = self._keys.to(keys.device)
            self._states = states.new_zeros(self.capacity, *states.shape[1:])
        slots = keys % self.capacity
        self._keys[slots] = keys
        # Of the keys that share a slot in one call, only the one that took it may write its state.
        won = self._keys[slots] == keys
        self._states[slots[won]] = states[won].detach()
