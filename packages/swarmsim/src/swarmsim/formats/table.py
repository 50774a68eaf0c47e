"""Tracks as a table with one row for each agent in each frame."""

import csv
import re
import unicodedata
import warnings
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarmsim.limits import require_memory
from swarmsim.run import LAST_TICK, Run, World
from swarmsim.tracks import from_tracks

# The names of each column, best first, in lower case without punctuation or a unit in brackets.
_AXIS_NAMES = ("{}", "pos{}", "{}pos", "position{}", "{}position", "center{}", "centre{}", "centroid{}")
_NAMES = {
    "frame": ("frame", "frameid", "framenumber", "frameno", "frameindex", "tick", "step"),
    "agent": ("agent", "agentid", "trackid", "track", "individual", "particle", "id"),
    **{axis: tuple(name.format(axis) for name in _AXIS_NAMES) for axis in "xyz"},
}
_REQUIRED = ("frame", "agent", "x", "y")
_SEPARATORS = ",;\t| "
_HEADER_LINES = 50
_GAPS = ("", "nan", "na", "n/a", "#n/a", "null", "none")
# A number whose thousands are grouped beyond doubt: by blanks, or by commas before a decimal point.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}((\s\d{3})+(\.\d+)?|(,\d{3})+\.\d+)")
_GROUPED_WHOLE = re.compile(r"[1-9]\d{0,2}([\s,]\d{3})+")
_CAPTION_ROWS = 3  # TrackMate writes this many under its header
_COPIES_OF_POSITIONS = 6  # alive at once while a run is built
_ROWS_PER_WRITE = 2**18


class _Header(NamedTuple):
    line: int
    separator: str
    width: int
    places: dict[str, int]


def write_table(path: Path, run: Run) -> None:
    """Write frame, agent, unwrapped x, y (z) and vx, vy (vz). An agent in a gap has no row."""
    axes = "xyz"[: len(run.world)]
    paths, ticks = run.unwrapped_positions(), run.ticks
    step = max(1, _ROWS_PER_WRITE // max(1, run.agents))
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["frame", "agent", *axes, *(f"v{axis}" for axis in axes)])
        for start in range(0, len(run), step):
            rows, agents = np.nonzero(~np.isnan(paths[start : start + step, :, 0]))
            rows += start
            columns = [ticks[rows], agents, *paths[rows, agents].T, *run.velocities[rows, agents].T]
            writer.writerows(zip(*(column.tolist() for column in columns), strict=True))


def read_table(path: Path, world: World | None, decimal: str | None) -> Run:
    """Read tracks. Agents are ordered by name, and a tick is the interval at which frames were sampled."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    try:
        header = _find_header(path)
        cells = _read_cells(path, header)
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8") from error
    coordinates = cells.drop(columns=["frame", "agent"])
    decimal = decimal or _decimal_mark(coordinates, header.separator)
    points = np.column_stack([_coordinates(coordinates[axis], decimal) for axis in coordinates])
    frames = _numbers(cells["frame"], decimal, _GROUPED_WHOLE)
    _refuse(
        cells["frame"],
        ~((frames >= 0) & (frames < LAST_TICK) & (frames == np.rint(frames))),
        "a whole number from 0",
    )
    _refuse(cells["agent"], (cells["agent"] == "").to_numpy(), "an agent's name")
    agents = _agent_numbers(cells["agent"], frames)

    first = int(frames.min())
    rows = frames.astype(np.int64) - first
    interval = max(1, int(np.gcd.reduce(rows)))
    rows //= interval
    repeated = pd.MultiIndex.from_arrays([rows, agents]).duplicated()
    if repeated.any():
        row = cells[repeated].iloc[0]
        raise ValueError(
            f"line {row.name} repeats agent {row['agent']!r} in frame {row['frame']}; "
            "keep one row for each, and one recording in a file"
        )
    ticks, count, dims = int(rows.max()) + 1, int(agents.max()) + 1, points.shape[1]
    what = f"{ticks:,} frames of {count:,} agents"
    require_memory(
        _COPIES_OF_POSITIONS * 8 * ticks * count * dims, what, "check the frame column, or split it"
    )
    positions = np.full((ticks, count, dims), np.nan)
    positions[rows, agents] = points
    return from_tracks(positions, world, first // interval)


def _columns_among(header: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[(\[].*|[\W_]", "", cell.lower()) for cell in header]
    found = {
        column: next((name for name in names if name in plain), None) for column, names in _NAMES.items()
    }
    for name in filter(None, found.values()):
        if plain.count(name) > 1 and all(found[column] for column in _REQUIRED):
            raise ValueError(f"the header has {plain.count(name)} columns named {name}; rename all but one")
    return {column: plain.index(name) for column, name in found.items() if name}


def _find_header(path: Path) -> _Header:
    best: dict[str, int] = {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(islice(file, _HEADER_LINES), start=1):
            for separator in _SEPARATORS:
                text = line[: csv.field_size_limit()].strip(" \n")
                header = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
                columns = _columns_among(header)
                if all(column in columns for column in _REQUIRED):
                    return _Header(number, separator, len(header), columns)
                best = max(best, columns, key=len)
    missing = ", ".join(column for column in _REQUIRED if column not in best)
    raise ValueError(
        f"its first {_HEADER_LINES} lines hold no header that names {missing}; "
        "tracks need the columns frame, agent, x and y"
    )


def _read_cells(path: Path, header: _Header) -> pd.DataFrame:
    """Return the wanted columns as text, indexed by line number, without empty rows or rows of units."""
    header_line, separator, width, columns = header
    with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # of a column that is not wanted
        for _ in range(header_line):
            next(file)
        try:
            table = pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                names=range(width + 1),  # one more, for a separator at the end of the line
                index_col=False,
                dtype=dict.fromkeys([*columns.values(), width], str),
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise ValueError(
                "a row has more cells than the header, or a quote that never closes; "
                "quote any cell that holds the separator"
            ) from error
    table.index += header_line + 1
    _refuse(table[width].rename("the cell past the header's last"), (table[width] != "").to_numpy(), "empty")
    cells = pd.DataFrame({column: table[place].str.strip() for column, place in columns.items()})
    cells = cells[(cells != "").any(axis=1)]
    numbered = cells[["frame", "x", "y"]].head(_CAPTION_ROWS).sum(axis=1).str.contains(r"\d")
    cells = cells.iloc[int((~numbered).cumprod().sum()) :]
    if cells.empty:
        raise ValueError("it has no rows under its header")
    if "z" in cells and cells["z"].str.lower().isin(_GAPS).all():
        del cells["z"]
    return cells


def _decimal_mark(coordinates: pd.DataFrame, separator: str) -> str:
    """Return the decimal mark, unless every such mark could also be a thousands separator."""
    cells = pd.concat([coordinates[axis] for axis in coordinates])
    mark, marked = ",", cells[cells.str.contains(",", regex=False)]
    if marked.str.contains(r",.*\.").any() or (marked.empty and separator == ","):
        return "."
    if marked.empty:
        mark, marked = ".", cells[cells.str.contains(".", regex=False)]
        # Points group thousands where cells are parted by semicolons; elsewhere only beside whole numbers.
        if marked.empty or not (separator == ";" or cells.str.fullmatch(r"[-+−]?[1-9]\d{0,2}").any()):
            return "."
    if marked.str.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}").all():
        first = int(marked.index.argmin())
        raise ValueError(
            f"line {marked.index[first]}: the {'comma' if mark == ',' else 'point'} in "
            f"{marked.iloc[first]!r} may mark decimals or thousands; pass --decimal {mark} "
            f"(decimal={mark!r}) or save the file without thousands separators"
        )
    return mark


def _numbers(cells: pd.Series, decimal: str, grouped: re.Pattern[str] = _GROUPED) -> np.ndarray:
    """Return the cells as numbers, with NaN for any that is not one."""
    # With decimal commas a point can only group thousands, so after the swap a comma always does.
    text = cells.str.translate(str.maketrans(",.", ".,")) if decimal == "," else cells
    text = text.str.replace("−", "-")
    values = pd.to_numeric(text, errors="coerce").to_numpy(float, copy=True)
    unread = np.isnan(values)
    values[unread] = [
        float(re.sub(r"[\s,]", "", cell)) if grouped.fullmatch(cell) else np.nan
        for cell in text[unread].tolist()
    ]
    return values


def _coordinates(cells: pd.Series, decimal: str) -> np.ndarray:
    values = _numbers(cells, decimal)
    unread = cells[~np.isfinite(values)]
    wanted = f"a plain number such as 1234{decimal}5, without thousands separators, or empty for a gap"
    _refuse(unread, ~unread.str.lower().isin(_GAPS).to_numpy(), wanted)
    return values


def _agent_numbers(names: pd.Series, frames: np.ndarray) -> np.ndarray:
    """Number the agents in order of name, with 2 before 10."""
    codes, spellings = pd.factorize(names)
    composed = [unicodedata.normalize("NFC", name) for name in spellings]
    numbers = {name: n for n, name in enumerate(sorted(set(composed), key=lambda name: (len(name), name)))}
    agents = np.array([numbers[name] for name in composed])[codes]
    alike: dict[str, int] = {}
    for name, agent in numbers.items():
        twin = alike.setdefault(re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", name).casefold()), agent)
        # Two that are seen at once are certainly two.
        if twin != agent and not np.isin(frames[agents == agent], frames[agents == twin]).any():
            one, other = (names[agents == number] for number in (agent, twin))
            raise ValueError(
                f"{one.iloc[0]!r} in line {one.index[0]} and {other.iloc[0]!r} in line {other.index[0]} "
                "may be one agent; spell them alike, or rename one if they are two"
            )
    return agents


def _refuse(cells: pd.Series, wrong: np.ndarray, wanted: str) -> None:
    if wrong.any():
        first = int(wrong.argmax())
        raise ValueError(
            f"line {cells.index[first]}: {cells.name} is {cells.iloc[first]!r}; it must be {wanted}"
        )
