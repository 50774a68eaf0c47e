"""The weights that come with the package."""

from functools import cache
from pathlib import Path

from evmap.model import EvMap
from trainkit.checkpoint import load_model

WEIGHTS = Path(__file__).parent / "weights" / "evmap.ckpt"


@cache
def shipped_model() -> EvMap:
    """Load the model that `weights/MODEL_CARD.md` describes."""
    return load_model(WEIGHTS, EvMap)
