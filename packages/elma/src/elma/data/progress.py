"""The progress bar of work that is usually too quick to need one."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")


def progress(items: Collection[T], title: str, unit: str) -> Iterable[T]:
    """Show a bar after a second, on a terminal only, and remove it at the end."""
    return tqdm(items, title, unit=unit, delay=1, leave=False, disable=None)
