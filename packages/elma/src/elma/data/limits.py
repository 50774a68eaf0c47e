"""Limits on annotation files, set well above what the data sets hold."""

from pathlib import Path

from trainkit.errors import UserError

# No frame number or coordinate comes near this, and larger ones overflow the arrays.
LARGEST = 1e9


def check_size(path: Path, megabytes: int) -> None:
    """Refuse a file that is larger than its kind can be, before any of it is read."""
    if (size := path.stat().st_size / 1e6) > megabytes:
        raise UserError(
            f"{path} has {size:,.1f} MB, and the limit for such a file is {megabytes} MB. "
            "Check that it is the right file, or split the recording."
        )
