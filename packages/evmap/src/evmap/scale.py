"""How a recording's pixels and microseconds relate to the units that the models work in."""

from dataclasses import dataclass

# Lengths inside the models are the simulator's: an agent is 1.5 long and travels 1 in a tick.
AGENT_LENGTH = 1.5

SCALE_RANGES = {"agent_px": (1, 1000), "tick_ms": (1e-3, 1e7)}


@dataclass(frozen=True)
class Scale:
    """The size and pace of the agents in a recording.

    Attributes:
        agent_px: An agent's length, in pixels.
        tick_ms: The time in which an agent travels two thirds of its length.
        bright: Whether the agents are brighter than their background.
    """

    agent_px: float
    tick_ms: float
    bright: bool = True

    @property
    def unit_px(self) -> float:
        """The pixels that an agent travels in a tick."""
        return self.agent_px / AGENT_LENGTH

    @property
    def traceable(self) -> bool:
        """Whether it lies within `SCALE_RANGES`. The tracer's grid grows as the agents shrink."""
        return all(low <= getattr(self, name) <= high for name, (low, high) in SCALE_RANGES.items())

    def __str__(self) -> str:
        shade = "bright" if self.bright else "dark"
        return f"{shade} agents {self.agent_px:.3g} px long, one tick in {self.tick_ms:.4g} ms"
