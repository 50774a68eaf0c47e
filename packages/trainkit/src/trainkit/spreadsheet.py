"""Reading text tables as spreadsheets save them, with errors that name the line."""

import csv
import difflib
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from trainkit.errors import UserError

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none")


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
    text = read_text(path)
    separator, header_line, header = _find_header(path, text, columns)
    wanted = [*columns, *optional]
    columns = [column for column in wanted if column in header]
    for absent in set(optional) - set(header):
        if typos := difflib.get_close_matches(absent, set(header) - set(wanted), 1, cutoff=0.85):
            raise UserError(
                f"{path} has a column {typos[0]!r}. Name it {absent!r}, or something unlike that."
            )
    if twice := [column for column in columns if header.count(column) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]!r}. Remove one.")
    picks = [header.index(column) for column in columns]
    reader = csv.reader(
        io.StringIO(text).readlines()[header_line:], delimiter=separator, skipinitialspace=True
    )
    rows = {}
    try:
        for row in reader:
            line, cells = header_line + reader.line_num, [_tidy(cell) for cell in row]
            if not any(cells) or (cells[0].lower() == header[0] and _names(row) == header):
                continue
            if len(cells) <= max(picks) or any(cells[len(header) :]):
                raise UserError(
                    f"{path}, line {line}: the row has {len(cells)} cells and the header has {len(header)}. "
                    "Correct or remove the line."
                )
            rows[line] = [cells[pick] for pick in picks]
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Look for a quotation mark that is never closed.") from None
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=columns)
    return table.reindex(columns=wanted, fill_value="").astype(str)


def numbers(path: Path, cells: pd.DataFrame, allow_empty: bool = False) -> pd.DataFrame:
    """Convert columns of `read_table` to finite numbers, and with `allow_empty` blank cells to NaN.

    A comma is a decimal mark only where the table shows that it is not a thousands separator.
    """
    if any(cells[column].str.fullmatch(r"[-+]?\d+,(\d{1,2}|\d{4,})").any() for column in cells):
        for column in cells:
            grouped = cells[column].str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
            require(path, cells[column], ~grouped, "a number without a thousands separator")
        cells = cells.apply(lambda column: column.str.replace(",", "."))
    values = cells.apply(pd.to_numeric, errors="coerce").astype(float)
    for column in cells:
        blank = cells[column].str.lower().isin(BLANKS) & allow_empty
        require(path, cells[column], np.isfinite(values[column]) | blank, "a plain number, such as 1234.5")
    return values


def require(path: Path, cells: pd.Series, valid: pd.Series, expected: str) -> None:
    """Refuse a column of `read_table` at its first cell that is not `valid`."""
    if not valid.all():
        line = valid.idxmin()
        raise UserError(f"{path}, line {line}: {cells.name} is {cells[line]!r}. Write it as {expected}.")


def _tidy(cell: str) -> str:
    return " ".join(cell.split())


def _names(cells: list[str]) -> list[str]:
    return [_tidy(cell.strip(' "')).lower() for cell in cells]


def _find_header(path: Path, text: str, columns: list[str]) -> tuple[str, int, list[str]]:
    """Return the separator, the header's line number and its names."""
    missing = columns
    for number, line in enumerate(text.split("\n"), start=1):
        for separator in ",;\t|":
            header = _names(line.split(separator))
            absent = [column for column in columns if column not in header]
            if absent:
                missing = min(missing, absent, key=len)
                continue
            return separator, number, header
    raise UserError(
        f"{path} has no column named {', '.join(map(repr, missing))}. "
        "It needs a header line, with commas, semicolons or tabs between the names."
    )
