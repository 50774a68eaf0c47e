"""A user's table of tracks: finding its columns, and checking its cells."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from elma.data.tracks_times import as_text, read_times
from trainkit.errors import UserError
from trainkit.spreadsheet import BLANKS, find_header, numbers, read_cells, read_text, require

MOST_BYTES = 1_000_000_000
MOST_ROWS = 10_000_000
LARGEST = 1e15  # whole numbers up to it are exact

# Headings without their case, punctuation and unit. A column's own name goes before these.
ALIASES = {
    "frame": "frames?(id|idx|index|no|nr|num|number)?|step|tick|timestep",
    "time": "t|timestamp|datetime|seconds",
    "agent": "id|(agent|track|tracker|ped|pedestrian|person|object|animal|individual|particle)(id)?",
    **{
        axis: f"(pos|position|center|centre|centroid|c|p){axis}|{axis}(pos|position|center|centre|coord|cor)"
        + f"|{other}"
        for axis, other in (("x", "easting"), ("y", "northing"), ("z", "altitude"))
    },
    "action": "actions|activity|behaviou?r",
    "scene": "(scene|clip|video|sequence|recording|trial|episode)(id|name)?",
}
SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60}
METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "ft": 0.3048}
LENGTHS = {"px": "px", "pixels": "px", "metres": "m", "meters": "m"} | {unit: unit for unit in METRES}
# "none" may well be something that an agent does.
NO_LABEL = [blank for blank in BLANKS if blank != "none"]

KEYWORD = 'columns={{"{}": NAME}}'

Columns = Mapping[str, str | None]


def read_tracks(
    path: str | os.PathLike[str], columns: Columns | None = None, option: str = KEYWORD
) -> pd.DataFrame:
    """Read a file into the form that `check_tracks` returns.

    Args:
        path: A text table.
        columns: The heading of any column that is not found by itself. An empty one leaves the column out.
        option: How messages spell the setting that names a column.
    """
    path, columns = Path(path).expanduser(), columns or {}
    if not path.is_file():
        raise UserError(f"There is no file at {path}. Name a CSV file with the columns frame, agent, x, y.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"{path} is a workbook. Save its sheet as CSV.")
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is larger than {MOST_BYTES / 1e9:g} GB. Split it into files by scene.")
    text = read_text(path)
    header = find_header(text, lambda names: sum(map(bool, _candidates(names, columns).values())))
    found = _choose(path, header.names, columns, option)
    return _convert(path, read_cells(path, text, header, list(found.values())), found)


def check_tracks(tracks: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Return the rows that have a position, under the names in `ALIASES`.

    Frames and positions are floats, and times are seconds or date-times. Names are left as they are. `attrs`
    holds the table's `source`, the `unit` of its positions if a heading gives it, and its `headings`.
    """
    if not isinstance(tracks, pd.DataFrame):
        raise UserError("The tracks must be a DataFrame. `elma.read_tracks(path)` makes one of a file.")
    names = [_plain(name) for name in tracks.columns]
    found = _choose("The table", names, columns, KEYWORD)
    cells = tracks.iloc[:, [names.index(name) for name in found.values()]]
    cells = cells.set_axis(list(found.values()), axis=1).set_axis(pd.RangeIndex(len(cells), name="row"))
    return _convert("The table", cells, found, tracks.attrs.get("unit"))


def _plain(heading: object) -> str:
    return " ".join(str(heading).split()).lower()


def _parts(heading: str) -> tuple[str, str]:
    """Split a heading such as `Pos X (m)` or `t_ms` into its letters and its unit."""
    words = re.findall(r"[^\W_]+", heading)
    unit = words.pop() if len(words) > 1 and words[-1] in SECONDS | LENGTHS else ""
    return "".join(words), unit


def _candidates(names: list[str], columns: Columns) -> dict[str, list[str]]:
    given = {role: _plain(name) for role, name in columns.items() if name is not None}
    # Cells that hold no letter are data, and the search for a header meets many.
    free = [(name, _parts(name)[0]) for name in names if name.islower() and name not in given.values()]
    return {
        role: [name for name in names if name == given[role] != ""]
        if role in given
        else [name for name, letters in free if letters == role]
        or [name for name, letters in free if re.fullmatch(aliases, letters)]
        for role, aliases in ALIASES.items()
    }


def _choose(source: Path | str, names: list[str], columns: Columns, option: str) -> dict[str, str]:
    """Return the heading of each column that the table has."""
    if unknown := set(columns) - set(ALIASES):
        raise UserError(f"Tracks have no column {min(unknown)!r}. Choose from {', '.join(ALIASES)}.")
    candidates = _candidates(names, columns)
    clock = "time" if candidates["time"] or columns.get("time") else "frame"
    for role, choices in candidates.items():
        if len(choices) > 1:
            raise UserError(
                f"{source} has both {choices[0]!r} and {choices[1]!r}. Remove one, or say which is the "
                f"{role} column with {option.format(role)}."
            )
        if not choices and (role in (clock, "agent", "x", "y") or columns.get(role)):
            raise UserError(
                f"{source} has no {columns.get(role) or role!r} column among {', '.join(names)[:200]!r}. "
                "It needs a header line that names frame or time, agent, x and y, with commas, semicolons "
                f"or tabs between them. Name a column that is called otherwise with {option.format(role)}."
            )
    found = {role: choices[0] for role, choices in candidates.items() if choices}
    if len(set(found.values())) < len(found):
        raise UserError(f"One column of {source} is named for two things. Give each its own.")
    return found


def _convert(
    source: Path | str, cells: pd.DataFrame, found: dict[str, str], unit: str | None = None
) -> pd.DataFrame:
    if len(cells) > MOST_ROWS:
        raise UserError(f"{source} has more than {MOST_ROWS:,} rows. Split it by scene, or thin its frames.")
    table = cells.set_axis(list(found), axis=1).drop(columns="z", errors="ignore")
    numeric = [role for role in ("frame", "time", "x", "y") if role in table]
    if "time" in table and (stamps := read_times(source, cells[found["time"]])) is not None:
        table["time"] = stamps
        numeric.remove("time")
    text = [found[role] for role in numeric if table[role].dtype.kind not in "iuf"]
    parsed = numbers(source, as_text(cells[text]), allow_empty=True)
    for role in numeric:
        heading = found[role]
        factor = SECONDS.get(_parts(heading)[1], 1) if role == "time" else 1
        table[role] = (parsed if heading in text else cells)[heading].astype(float) * factor
        require(source, cells[heading], ~(table[role].abs() > LARGEST), f"a number below {LARGEST:g}")
    seen = table["x"].notna() & table["y"].notna()
    if not seen.any():
        raise UserError(f"{source} has no row with a position. Give it one for each agent and frame.")
    for role in ("frame", "time", "agent", "scene"):
        if role in table:
            filled = table[role].notna() & (table[role] != "")
            require(source, cells[found[role]], filled | ~seen, f"the row's {role}")
    if "action" in table:
        labels = as_text(table["action"].convert_dtypes())
        table["action"] = labels.mask(labels.str.lower().isin(NO_LABEL), "")
    table = table[seen]
    units = {LENGTHS.get(_parts(found[axis])[1]) for axis in "xy"} - {None}
    if len(units) > 1:
        raise UserError(f"{source} has the columns {found['x']!r} and {found['y']!r}. Give both one unit.")
    table.attrs = {"source": str(source), "unit": units.pop() if units else unit, "headings": found}
    return table
