"""What a model has to know about its data. Checkpoints store it as plain values."""

from dataclasses import dataclass
from typing import Any, Literal

# The cue whose sign changes in a mirror.
YAW_RATE = "ego yaw rate"


@dataclass(frozen=True)
class Protocol:
    """How a data set is measured and cut into windows. A model fits only data with its own protocol.

    Attributes:
        view: `camera` for boxes in an image, where place and direction matter. `ground` for points seen
            from above, where they do not.
        unit: Unit of the positions.
        rate_hz: Steps a second, or 0 if that is unknown.
        frame_step: Frame numbers a step.
        past_steps: Observed steps of a window.
        future_steps: Forecast steps of a window.
        groups: Names of the groups of actions.
        cues: Names of the extra inputs.
        overlapping: Whether an agent can do several actions of one group at once.
        anchor: The point of a box that is its position: its `centre`, or the middle of its `bottom` edge.
    """

    view: Literal["camera", "ground"]
    unit: str
    rate_hz: float
    frame_step: int
    past_steps: int
    future_steps: int
    groups: tuple[str, ...]
    cues: tuple[str, ...] = ()
    overlapping: bool = False
    anchor: Literal["centre", "bottom"] = "centre"

    def __str__(self) -> str:
        point = "box centres" if self.anchor == "centre" else "bottom centres of boxes"
        place = point if self.view == "camera" else "positions"
        frames = "one frame" if self.frame_step == 1 else f"{self.frame_step} frames"
        pace = f"at {self.rate_hz:g} Hz" if self.rate_hz else f"of {frames}"
        return f"{self.past_steps} + {self.future_steps} steps {pace}, {place} in {self.unit}"


@dataclass(frozen=True)
class Schema:
    """A protocol with the vocabulary and the scales of the training split.

    Attributes:
        protocol: The data set's protocol.
        classes: (group, action) for each entry of an action vector.
        step_length: Mean distance that an agent covers in a step.
        centre: Mean position.
        spread: Standard deviation of the positions about it.
        frequencies: Share of the labelled steps at which each class applies.
        feature_width: Visual features of a box. If there are any, models see them in place of past actions.
        backbone: The timm model that made those features.
        feature_mean: Their mean, which windows subtract.
        feature_spread: Their standard deviation about it, by which windows divide.
    """

    protocol: Protocol
    classes: tuple[tuple[str, str], ...]
    step_length: float
    centre: tuple[float, float]
    spread: float
    frequencies: tuple[float, ...] = ()
    feature_width: int = 0
    backbone: str = ""
    feature_mean: tuple[float, ...] = ()
    feature_spread: float = 1.0

    @classmethod
    def from_dict(cls, facts: dict[str, Any]) -> "Schema":
        """Undo `dataclasses.asdict`, after a checkpoint has turned the tuples into lists."""
        fields = _tuples(facts)
        fields["protocol"] = Protocol(**fields["protocol"])
        return cls(**fields)

    def members(self, group: str) -> dict[str, int]:
        """Return the actions of a group, each with its index in an action vector."""
        return {action: index for index, (owner, action) in enumerate(self.classes) if owner == group}


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tuples(item) for name, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
