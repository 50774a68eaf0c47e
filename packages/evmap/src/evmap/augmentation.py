"""The symmetries of a swarm's picture that leave every label as it was."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

# A cyclic shift is a multiple of the view over this, which is whole pixels at sides of 64, 128 and 224.
SHIFTS = 32


@dataclass
class Symmetries:
    """A random mirroring, turn and shift for each clip of a batch. Each is drawn when first needed.

    Attributes:
        clips: The number of clips.
        square: Whether the view is square, so that quarter turns keep it.
        wraps: Whether its edges join, so that cyclic shifts do.
        device: Where the batch is.
    """

    clips: int
    square: bool
    wraps: bool
    device: torch.device

    @cached_property
    def mirrored(self) -> Tensor:
        """Which clips are mirrored. Nothing else matters to an input that is the same when turned."""
        return torch.rand(self.clips, device=self.device) < 0.5

    @cached_property
    def _motions(self) -> tuple[Tensor, Tensor]:
        turns = torch.randint(4, (self.clips,), device=self.device) * (1 if self.square else 2)
        rotations = torch.tensor([1, 1j, -1, -1j], device=self.device)[turns % 4]
        return rotations, torch.randint(SHIFTS, (self.clips, 2), device=self.device) / SHIFTS * self.wraps

    def move(self, points: Tensor, clip: Tensor) -> Tensor:
        """Move points (…, 2) of the unit square, each with its clip (…)."""
        rotations, shifts = self._motions
        x, y = (points.float() - 0.5).unbind(-1)
        turned = torch.complex(x.where(~self.mirrored[clip], -x), y) * rotations[clip]
        moved = torch.view_as_real(turned) + 0.5 + shifts[clip]
        return moved % 1 if self.wraps else moved

    def move_rows(self, rows: Tensor, clip: Tensor) -> Tensor:
        """Move rows that begin with such a point."""
        return torch.cat([self.move(rows[:, :2], clip), rows[:, 2:].float()], 1)

    def move_frames(self, frames: Tensor) -> Tensor:
        """Move each clip's frames (clips, time, side, side) as `move` moves their pixels' centres."""
        side = frames.shape[-1]
        pixels = torch.arange(side, device=self.device)
        centres = (torch.cartesian_prod(pixels, pixels).flip(1) + 0.5) / side
        moved = self.move(centres, torch.arange(self.clips, device=self.device)[:, None])
        x, y = ((moved * side).long() % side).unbind(-1)
        flat = frames.flatten(2)
        return (
            torch.zeros_like(flat).scatter_(2, (y * side + x)[:, None].expand_as(flat), flat).view_as(frames)
        )
