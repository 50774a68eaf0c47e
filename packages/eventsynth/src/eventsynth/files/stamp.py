"""The comment line that keeps our version and the sensor size in formats that have no place for them."""

import re

from eventsynth.errors import EventError
from eventsynth.files.interface import Size

VERSION = 1


def check_version(version: object) -> None:
    """Refuse a layout that this release does not know."""
    if str(version) != str(VERSION):
        raise EventError(f"It has version {version} of eventsynth's layout; upgrade eventsynth to read it.")


def stamp(width: int, height: int) -> str:
    """Return the line, without its ending."""
    return f"# eventsynth {VERSION} {width}x{height}"


def stamped_size(text: str) -> Size | None:
    """Return the size in the first stamp of some text, if it has one."""
    found = re.search(r"#\W{1,3}eventsynth\W{1,3}(\d{1,9})\W{1,3}(\d{1,9})x(\d{1,9})", text, re.IGNORECASE)
    if not found:
        return None
    check_version(found[1])
    return int(found[2]), int(found[3])
