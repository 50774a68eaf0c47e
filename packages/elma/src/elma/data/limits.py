"""Limits on the files that are read, set well above what the data sets hold."""

from collections.abc import Iterable
from pathlib import Path

from trainkit.errors import UserError

# No frame number or coordinate comes near this, and larger ones overflow the arrays.
LARGEST = 1e9
# Scenes hold text at a fixed width, so every row takes the room of the longest name.
LONGEST_NAME = 200


def check_size(path: Path, megabytes: int) -> None:
    """Refuse a file that is larger than its kind can be, before any of it is read."""
    if (size := path.stat().st_size / 1e6) > megabytes:
        raise UserError(
            f"{path} has {size:,.1f} MB, and the limit for such a file is {megabytes} MB. "
            "Check that it is the right file, or split the recording."
        )


def check_names(source: object, names: Iterable[object]) -> None:
    """Refuse an agent's name or an action that is too long to be one."""
    if len(longest := max(map(str, names), key=len, default="")) > LONGEST_NAME:
        raise UserError(
            f"{source} has a name or an action of {len(longest):,} characters ({longest[:30]!r}…), and the "
            f"limit is {LONGEST_NAME}. Shorten it, or look for a quotation mark that is never closed."
        )
