"""Reading text tables as spreadsheets save them, with errors that name the line."""

import csv
import difflib
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainkit.errors import UserError

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none")
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# No thousands separator stands like this.
DECIMAL_COMMA = r"[-+]?(?:\d+,(?:\d{1,2}|\d{4,})|(?:0|\d{4,}),\d+)"
HEADER_WITHIN = 1000  # lines
BLOCK_ROWS = 100_000
STEM_LETTERS = 8  # a column that shares so many with a missing one was meant for it


class Header(NamedTuple):
    """A table's separator, the number of its header line, and the names in lower case."""

    separator: str
    line: int
    names: list[str]


def read_text(path: Path) -> str:
    """Read a UTF-8 file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


def read_table(path: Path, columns: list[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Read the named columns as text without stray white space, indexed by line number.

    The header is the first line that names them all, in any letter case and with any usual separator.
    Lines above it, empty rows and repeats of the header are skipped. An `optional` column that the file
    lacks is empty.
    """
    text, wanted = read_text(path), [*columns, *optional]
    header = find_header(text, lambda names: sum(column in names for column in columns))
    if missing := [column for column in columns if column not in header.names]:
        raise UserError(
            f"{path} has no column named {', '.join(map(repr, missing))}. "
            "It needs a header line, with commas, semicolons or tabs between the names."
        )
    # "Agent px" and "Convergence (ms)" are how people write agent_px and convergence_ms.
    spelled = [re.sub(r"\W+", "_", name).strip("_") for name in header.names]
    names = [word if word in optional else name for name, word in zip(header.names, spelled, strict=True)]
    for absent in (column for column in optional if column not in names):
        others = [name for name in names if name not in wanted]
        typos = difflib.get_close_matches(absent, others, 1, cutoff=0.85)
        if typos := typos or [name for name in others if name.startswith(absent[:STEM_LETTERS])]:
            raise UserError(
                f"{path} has a column {typos[0]!r}. Name it {absent!r}, or something unlike that."
            )
    found = {header.names[names.index(column)]: column for column in wanted if column in names}
    _refuse_repeats(path, names, optional)
    table = read_cells(path, text, header, list(found)).rename(columns=found)
    return table.reindex(columns=wanted, fill_value="").astype(str)


def find_header(text: str, merit: Callable[[list[str]], int]) -> Header:
    """Return the first of the opening lines, split at any usual separator, whose names have most `merit`."""
    lines = islice(re.finditer(r"(?m)^.*", text), HEADER_WITHIN)
    headers = (
        Header(separator, number, _names(line[0].split(separator)))
        for number, line in enumerate(lines, start=1)
        for separator in ",;\t|"
        # A line that lacks a separator is one cell, whichever it lacks.
        if separator == "," or separator in line[0]
    )
    return max(headers, key=lambda header: merit(header.names))


def read_cells(path: Path, text: str, header: Header, columns: list[str]) -> pd.DataFrame:
    """Read `columns` below a header, as `read_table` does."""
    _refuse_repeats(path, header.names, columns)
    body = "".join(text.split("\n", header.line)[header.line :])
    try:
        blocks = [
            _pick(path, header, columns, header.line + lines, rows)
            for lines, rows in _blocks(body or "\n", header.separator)
        ]
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Look for a quotation mark that is never closed.") from None
    return pd.concat(blocks)


def numbers(path: Path | str, cells: pd.DataFrame, allow_empty: bool = False) -> pd.DataFrame:
    """Convert columns of `read_table` to finite numbers, and with `allow_empty` blank cells to NaN.

    A comma is a decimal mark only where the table shows that it is not a thousands separator.
    """
    if any(cells[column].str.fullmatch(DECIMAL_COMMA).any() for column in cells):
        for column in cells:
            grouped = cells[column].str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
            require(path, cells[column], ~grouped, "a number without a thousands separator")
        cells = cells.apply(lambda column: column.str.replace(",", "."))
    values = pd.DataFrame(index=cells.index)
    for column in cells:
        text = pc.replace_substring(pa.array(cells[column], pa.large_string()), "−", "-")
        plain = pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, None)
        values[column] = np.asarray(plain.cast(pa.float64()))
        odd = cells[column][~np.isfinite(values[column])]
        require(path, odd, odd.str.lower().isin(BLANKS) & allow_empty, "a plain number, such as 1234.5")
    return values


def require(path: Path | str, cells: pd.Series, valid: pd.Series, expected: str) -> None:
    """Refuse a column of `read_table` at its first cell that is not `valid`."""
    if not valid.all():
        line = valid.idxmin()
        place = f"{path}, {cells.index.name or 'line'} {line}"
        raise UserError(f"{place}: {cells.name} is {str(cells[line])!r}. Write it as {expected}.")


def _refuse_repeats(path: Path, names: list[str], columns: Sequence[str]) -> None:
    if twice := [column for column in columns if names.count(column) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]!r}. Remove one.")


def _names(cells: list[str]) -> list[str]:
    return [" ".join(cell.strip(' "\ufeff').split()).lower() for cell in cells]


def _blocks(body: str, separator: str) -> Iterator[tuple[np.ndarray, pa.ListArray]]:
    """Yield rows of cells with their line numbers, a block at a time to bound the memory."""
    if '"' in body:
        reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
        # An empty line has no cells, where `_pick` expects a first one.
        numbered = ((reader.line_num, row or [""]) for row in reader)
        while block := dict(islice(numbered, BLOCK_ROWS)):
            yield np.array(list(block)), pa.array(block.values(), pa.list_(pa.large_string()))
    else:  # without quotation marks a line is a row, and Arrow splits several times faster
        lines = pc.split_pattern(pa.array([body], pa.large_string()), "\n").flatten()
        for start in range(0, len(lines), BLOCK_ROWS):
            rows = pc.split_pattern(lines[start : start + BLOCK_ROWS], separator)
            yield start + 1 + np.arange(len(rows)), rows


def _pick(
    path: Path, header: Header, columns: list[str], lines: np.ndarray, rows: pa.ListArray
) -> pd.DataFrame:
    cells, offsets = pc.utf8_trim_whitespace(rows.flatten()), rows.offsets.to_numpy()
    first, counts, width = offsets[:-1], np.diff(offsets), len(header.names)
    filled = np.append(0, np.cumsum(pc.binary_length(cells).to_numpy() > 0))
    kept = filled[first + counts] > filled[first]
    again = kept & (counts == width)
    for place, name in enumerate(header.names):
        if again.any():
            opening = pc.utf8_trim(_tidy(cells.take(first[again] + place)), '"\ufeff')
            again[again] = np.asarray(pc.equal(pc.utf8_lower(opening), name))
    kept &= ~again
    picks = [header.names.index(column) for column in columns]
    overflowing = filled[first + counts] > filled[first + np.minimum(counts, width)]
    if len(ragged := np.flatnonzero(kept & (overflowing | (counts <= max(picks))))):
        raise UserError(
            f"{path}, line {lines[ragged[0]]}: the row has {counts[ragged[0]]} cells and the header has "
            f"{width}. Correct or remove the line."
        )
    table = pa.table([_tidy(cells.take(first[kept] + pick)) for pick in picks], names=columns)
    return table.to_pandas().set_axis(lines[kept])


def _tidy(cells: pa.Array) -> pa.Array:
    return pc.binary_join(pc.utf8_split_whitespace(cells), pa.scalar(" ", pa.large_string()))
