"""Drawing observed and sampled paths."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

SAMPLES_LABEL = "samples, darker if more probable"


def draw_past(axes: Axes, path: np.ndarray, color: Any, **style: Any) -> None:
    """Draw a (T, 2) observed path, with a dot where it ends."""
    axes.plot(*path.T, "o-", color=color, markevery=[-1], **style)


def draw_samples(axes: Axes, start: np.ndarray, samples: np.ndarray, weights: np.ndarray, color: Any) -> None:
    """Draw (S, T, 2) futures onward from the point `start`, darker where their weight is greater."""
    colors = to_rgba_array(color, alpha=0.12 + 0.68 * weights / weights.max())
    axes.add_collection(LineCollection(list(np.insert(samples, 0, start, axis=1)), colors=colors, lw=1.2))
