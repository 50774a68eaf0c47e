"""One labelled sequence of events, and its file in the cache."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self, TypeVar
from zipfile import BadZipFile

import numpy as np

from evmap.data.stream import Stream
from evmap.scale import Scale
from trainkit.files import atomic_path

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Labels:
    """The truth about a clip; NaN where it is unknown or has no meaning. No model input may depend on it.

    Attributes:
        duration_ms: The clip's length.
        strength: The interaction strength, in degrees a tick.
        convergence_ms: T_c. It is zero or less for a clip that starts after it.
        polarization: Values evenly spaced from the clip's start to its end, or one for all of it.
        interacting: Likewise, 1 while the agents interact and 0 while they do not.
        familiar: 1 for a flock whose strength has a meaning, and 0 for anything else.
        length: The agents' true length over that in the clip's scale.
        discarded_runs: How many simulations were replaced, for want of a T_c, before this one.
    """

    duration_ms: float
    strength: float = math.nan
    convergence_ms: float = math.nan
    polarization: np.ndarray | float = math.nan
    interacting: np.ndarray | float = math.nan
    familiar: float = math.nan
    length: float = math.nan
    discarded_runs: int = 0

    def at(self, name: str, t_ms: np.ndarray) -> np.ndarray:
        """Return a label at the given times."""
        values = np.atleast_1d(getattr(self, name))
        nearest = np.rint(t_ms / self.duration_ms * (len(values) - 1)).astype(int)
        return values[nearest.clip(0, len(values) - 1)].astype(np.float32)

    @property
    def scored_ms(self) -> int:
        """The milliseconds that EOT covers: up to T_c, or the whole clip where T_c is unknown."""
        return max(0, math.ceil(np.fmin(self.convergence_ms, self.duration_ms)))


@dataclass(frozen=True, eq=False)
class Clip:
    """Events, their scale and the truth about them.

    Attributes:
        offset_ms: The time, on its recording's clock, at which the clip starts.
    """

    stream: Stream
    scale: Scale
    labels: Labels
    offset_ms: float = 0.0

    @property
    def nbytes(self) -> int:
        """The memory that its events take."""
        return self.stream.address.nbytes + self.stream.times_us.nbytes + self.stream.starts.nbytes

    def save(self, path: Path) -> None:
        """Write the clip atomically as an .npz file."""
        with atomic_path(path, overwrite=True) as partial:
            scale = json.dumps(asdict(self.scale))
            np.savez(partial, scale=scale, offset_ms=self.offset_ms, **vars(self.stream), **vars(self.labels))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        with np.load(path) as file:
            stream = Stream(**{name: file[name][()] for name in Stream.__dataclass_fields__})
        stream.check()
        return cls(stream, load_scale(path), load_labels(path), load_offset(path))


def load_labels(path: Path) -> Labels:
    """Read a saved clip's labels without its events."""
    with np.load(path) as file:
        return Labels(**{name: file[name][()] for name in Labels.__dataclass_fields__})


def load_scale(path: Path) -> Scale:
    """Likewise, its scale."""
    with np.load(path) as file:
        scale = Scale(**json.loads(str(file["scale"])))
    if not scale.traceable:
        raise ValueError("The scale is out of range.")
    return scale


def load_offset(path: Path) -> float:
    """Likewise, its offset. A file without the field holds it as a T_c at or before the clip's start."""
    with np.load(path) as file:
        return float(file["offset_ms"] if "offset_ms" in file else np.fmax(0, -file["convergence_ms"]))


def count_events(path: Path) -> int:
    """Likewise, the number of its events."""
    with np.load(path) as file:
        return int(file["starts"][-1])


def cached(path: Path, load: Callable[[Path], T], make: Callable[[], Clip]) -> T:
    """Load from a clip's file, first making the clip if the file is missing or damaged."""
    try:
        return load(path)
    except (FileNotFoundError, BadZipFile, EOFError, KeyError, TypeError, ValueError):
        make().save(path)
        return load(path)
