"""What every flocking rule provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from swarmsim.limits import SMALLEST, number
from swarmsim.neighbours import Grid

RULES: dict[str, type["Rule"]] = {}
"""Every rule that has been defined, by its class's name in lower case."""


@dataclass(frozen=True)
class Rule(ABC):
    """A frozen dataclass of non-negative parameters, `speed` among them, and a kernel that applies them.

    Attributes:
        default_world: The side of the square world, unless the caller gives one.
        default_wrap: Whether the world wraps, unless the caller says.
        dimensions: The numbers of dimensions that the rule is defined in.
        agent_length: How long an agent is drawn, in world units.
    """

    default_world: ClassVar[float]
    default_wrap: ClassVar[bool] = True
    dimensions: ClassVar[tuple[int, ...]] = (2,)
    agent_length: ClassVar[float] = 1.5

    def __init_subclass__(cls) -> None:
        RULES[cls.__name__.lower()] = cls

    def __post_init__(self) -> None:
        for name, value in self.parameters.items():
            object.__setattr__(self, name, number(name, value, least=SMALLEST if name == "speed" else 0.0))

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def record(self) -> Any:
        """The parameters in the form that a kernel reads as attributes."""
        values = self.parameters
        return np.array(tuple(values.values()), (np.record, [(name, float) for name in values]))[()]

    def changed(self, changes: Mapping[str, float]) -> Self:
        """Return a copy with some parameters changed."""
        for name in changes.keys() - self.parameters.keys():
            known = ", ".join(self.parameters)
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}; choose from {known}")
        return replace(self, **changes)

    def starting_directions(self, rng: np.random.Generator, agents: int, dims: int) -> np.ndarray:
        """Return (agents, dims) vectors of any length, by default in uniformly random directions."""
        return rng.standard_normal((agents, dims))

    @property
    @abstractmethod
    def reach(self) -> float:
        """The greatest distance at which one agent affects another."""

    @abstractmethod
    def advance(
        self, grid: Grid, positions: np.ndarray, velocities: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Fill every tick after the first of two (ticks, agents, dims) arrays.

        Each tick must take the same number of random draws, however many ticks one call fills.
        """
