"""Reading the table that labels a user's recordings."""

import hashlib
import os
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd

from evmap.data.simulated import SPLITS
from evmap.scale import SCALE_RANGES
from trainkit import spreadsheet
from trainkit.errors import UserError

# Each optional numeric column, with its lowest and highest value.
LABEL_RANGES = {
    "strength": (1e-6, 1e6),
    "convergence_ms": (1e-3, 1e7),
    "polarization": (0, 1),
    "interacting": (0, 1),
}

WORDS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def read_labels(path: Path, root: Path) -> pd.DataFrame:
    """Return the rows, indexed by a name made from each file's contents, which a copy or a rename keeps."""
    if not path.is_file():
        raise UserError(
            f"There is no table at {path}. Point --data.root at a folder of recordings that has a "
            f"labels.csv with the columns file and any of {', '.join(LABEL_RANGES)}."
        )
    ranges = LABEL_RANGES | SCALE_RANGES
    cells = spreadsheet.read_table(path, ["file"], optional=[*ranges, "split"])
    cells["interacting"] = cells["interacting"].str.lower().replace(WORDS)
    table = spreadsheet.numbers(path, cells[list(ranges)], allow_empty=True)
    if table[list(LABEL_RANGES)].isna().all(axis=None):
        raise UserError(f"{path} has no labels. Fill a column named one of {', '.join(LABEL_RANGES)}.")
    table["file"], table["path"] = cells["file"], _located(root, cells["file"])
    spreadsheet.require(path, cells["file"], table["path"].notna(), f"the name of a file in {root}")
    for name, (low, high) in ranges.items():
        valid = table[name].between(low, high) | table[name].isna()
        spreadsheet.require(path, cells[name], valid, f"a number from {low:g} to {high:g}")
    names = "recordings/" + table["path"].map(digest)
    spreadsheet.require(path, cells["file"], ~names.duplicated(), "a recording that no earlier row has")
    table["split"] = _splits(path, cells["split"], names)
    return table.set_axis(names)


def digest(path: Path) -> str:
    """Name a file by its contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _located(root: Path, names: pd.Series) -> list[Path | None]:
    """Find each named file, or else the only one in its folder whose name reads the same."""

    @cache
    def listing(folder: Path) -> dict[str, list[Path]]:
        alike = defaultdict(list)
        for path in folder.iterdir() if os.path.isdir(folder) else ():  # noqa: PTH112
            alike[_as_read(path.name)].append(path)
        return alike

    def locate(path: Path) -> Path | None:
        # Unlike Path's, these tests do not raise on a name that is too long.
        found = [path] if os.path.exists(path) else listing(path.parent)[_as_read(path.name)]  # noqa: PTH110
        return found[0] if len(found) == 1 and found[0].is_file() else None

    return [locate(root / name.replace("\\", "/")) for name in names]


def _as_read(name: str) -> str:
    """Drop what a reader cannot see or a Mac or Windows ignores: kinds of space, accents' codes, and case."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _splits(path: Path, cells: pd.Series, names: pd.Series) -> pd.Series:
    """Return the table's splits, or else deal the files 3:1:1 in an order fixed by their contents."""
    if (cells == "").all():
        turns = ("train", "val", "test", "train", "train")
        return (names.rank().astype(int) - 1).map(lambda rank: turns[rank % len(turns)])
    splits = cells.str.lower().replace(SPLIT_WORDS)
    spreadsheet.require(path, cells, splits.isin(SPLITS), "train, val or test")
    return splits
