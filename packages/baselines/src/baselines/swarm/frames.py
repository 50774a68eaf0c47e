"""The base of the video models, which see the benchmark's runs as frames."""

from typing import ClassVar, NamedTuple

import numpy as np
from torch import Tensor

from baselines.swarm.windows import Size, WindowTask
from evmap.augmentation import Symmetries
from evmap.data.batch import Example
from evmap.data.footage import Footage
from evmap.data.module import SwarmData
from evmap.data.stream import Stream
from evmap.networks.encoder import Observation
from evmap.scale import Scale
from trainkit.errors import UserError


class Window(NamedTuple):
    """So many square frames, so many ticks apart, of so many pixels a side."""

    frames: int
    stride: int
    side: int


def as_video(frames: Tensor, channels: int) -> Tensor:
    """Turn grey windows (N, T, H, W) into (N, channels, T, H, W). Black stays 0, as padding is."""
    return (frames[:, None] / 64).expand(-1, channels, -1, -1, -1)


class FrameTask(WindowTask):
    """A window is the frames before its end. The first frame stands in for any before the start."""

    reads_events = False
    window_by_size: ClassVar[dict[Size, Window]]

    @property
    def window(self) -> Window:
        """What one prediction reads."""
        return self.window_by_size[self.size]

    @property
    def history_ticks(self) -> int:
        return self.window.frames * self.window.stride

    def read(self, data: SwarmData, name: str) -> Example:
        return self.unobserved(name, data.footage(name))

    def observe_source(self, source: Footage, ends: np.ndarray) -> Observation:
        lags = self.window.stride * np.arange(self.window.frames)[::-1]
        return Observation(source.frames_before(ends[:, None] - lags, self.window.side), np.ones_like(ends))

    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        raise UserError(f"{self.title} reads frames, not events.")

    def augmented(self, features: Tensor, clip: Tensor, symmetries: Symmetries) -> Tensor:
        return symmetries.move_frames(features)
