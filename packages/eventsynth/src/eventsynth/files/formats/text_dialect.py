"""Works out from the opening lines how a text file is written."""

import contextlib
import csv
import re
from dataclasses import dataclass
from itertools import compress

import numpy as np

from eventsynth.errors import EventError
from eventsynth.files import layout
from eventsynth.files.interface import Hints, Size
from eventsynth.files.stamp import stamped_size

ON_WORDS, OFF_WORDS = ("true", "on"), ("false", "off")
_WORD_VALUES = dict.fromkeys(ON_WORDS, 1.0) | dict.fromkeys(OFF_WORDS, 0.0)
# Commas come late because they may be decimal marks.
_SEPARATORS = (";", "\t", "|", ",", " ")
_SAMPLE_ROWS = 400
# A spreadsheet's errors, such as #N/A and #DIV/0!, are bad cells and not comments.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])[^\r\n]*")
_GROUPED = re.compile(r"\d{1,3}|[1-9]\d{0,2}([.,]\d{3})+")


@dataclass(frozen=True)
class Dialect:
    """How a file is written.

    Attributes:
        first_line: The number of lines before the first event.
        separator: What stands between cells; a space means any run of blanks.
        order: The places of t, x, y and p.
        unit: The unit of t.
        size: The sensor size, where the opening lines give it.
        example: The first event's cells, which show the type of each column.
        whole_times: Every sampled time is written as an integer.
        unit_is_stated: The file or the caller names the unit.
    """

    first_line: int
    separator: str
    order: layout.Order
    unit: str
    size: Size | None
    example: list[str]
    whole_times: bool
    unit_is_stated: bool


def split(line: str, separator: str) -> list[str]:
    """Return a line's cells without comments, quotes or padding, and none at all for an empty row."""
    line = COMMENT.sub("", line)
    if separator == " ":
        return line.replace('"', "").split()
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return cells if any(cells) else []


def filled(cells: list[str]) -> int:
    """Return the length of a row, leaving out empty cells at its end."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def value(cell: str) -> float | None:
    """Return the number in a cell, if it holds one."""
    with contextlib.suppress(ValueError):
        return float(cell.replace(",", ".").replace("−", "-"))
    return _WORD_VALUES.get(cell.lower())


def _separator(line: str) -> str | None:
    """Return the separator that makes a line into a row of four or more numbers."""
    for separator in _SEPARATORS:
        if sum(value(cell) is not None for cell in split(line, separator)) >= 4:
            return separator
    return None


def _named_order(lines: list[str], separators: tuple[str, ...]) -> tuple[layout.Order, str | None] | None:
    """Find the last header among some lines, even one that is written as a comment."""
    for line in reversed(lines):
        for separator in separators:
            # "time (s)" is one name, even between blanks.
            names = split(re.sub(r"(?<! ) +(?=[(\[])", "", line.lstrip("#% ")), separator)
            if len(names) >= 4 and (named := layout.order_from_names(names)):
                return named
    return None


def bad_line(number: int, line: str) -> EventError:
    """Return the complaint about a line that is not an event."""
    return EventError(
        f"Line {number:,} is not a row of numbers like the others: {line.strip()[:80]!r}. "
        "The file is truncated or damaged there; correct or delete the line."
    )


def detect(lines: list[str], hints: Hints) -> Dialect:
    """Return the dialect of a file that starts with these whole lines."""
    first = next((n for n, line in enumerate(lines[:_SAMPLE_ROWS]) if _separator(line)), len(lines))
    above = lines[:first]
    size = stamped_size("\n".join(above))
    by_v2e = "#!events.txt" in above[:1]
    if first == len(lines):
        written = [line for line in lines if split(line, " ")]
        numbered = next((line for line in written if re.match(r"\W*\d", line)), None)
        if numbered or not (by_v2e or size or _named_order(written, _SEPARATORS)):
            raise EventError(
                f"It is text, but its first {_SAMPLE_ROWS} lines have no rows of four numbers "
                "(t, x, y and polarity) without units or thousands separators"
                + (f"; one is {numbered.strip()[:80]!r}." if numbered else ".")
            )
        return Dialect(first, " ", layout.order_from_option("txyp", 4), "us", size, [], True, True)

    separator = _separator(lines[first]) or " "
    example = split(lines[first], separator)
    titles = [(n, line, cells) for n, line in enumerate(above) if (cells := split(line, separator))]
    for n, line, cells in titles:
        if n == 0 and filled(cells) == 2 and all(cell.isdecimal() for cell in cells[:2]):
            size = (int(cells[0]), int(cells[1]))  # E2VID's files open with the sensor size
        elif sum(value(cell) is not None for cell in cells) * 2 > max(filled(cells), 2):
            raise bad_line(n + 1, line)

    spread = range(first, len(lines), max(1, (len(lines) - first) // _SAMPLE_ROWS))
    rows = [cells for n in spread if len(cells := split(lines[n], separator)) == len(example)]
    sample = np.array([[value(cell) for cell in cells] for cells in rows], np.float64)
    unit = hints.time_unit or ("s" if by_v2e else None)
    if hints.columns:
        order = layout.order_from_option(hints.columns, len(example))
    elif named := _named_order(above, (separator,)):
        order, unit = named[0], unit or named[1]
        if max(order.values()) >= len(example):
            raise bad_line(first + 1, lines[first])
    elif by_v2e:
        order = layout.order_from_option("txyp", len(example))
    elif titles and separator != " " and filled(titles[-1][2]) == filled(example):
        raise EventError(
            f"Its header {titles[-1][1][:80]!r} does not name t, x, y and p; {layout.ASK_COLUMNS}."
        )
    else:
        order = layout.order_from_values(sample[~np.isnan(sample[:, :4]).any(axis=1), : filled(example)])

    if titles and not unit:  # a row of units under the header
        unit = layout.unit_named("".join(titles[-1][2][order["t"] :][:1]))

    timed = ~np.isnan(sample[:, order["t"]])
    written, t = [cells[order["t"]] for cells in compress(rows, timed)], sample[timed, order["t"]]
    whole = all(re.fullmatch(r"[+-]?\d+", cell) for cell in written)
    if (
        not whole
        and unit not in ("s", "ms")
        and not hints.time_unit
        and all(map(_GROUPED.fullmatch, written))
    ):
        raise EventError(
            f"Times such as {written[-1]} may have a thousands separator; remove it, "
            "or pass --time-unit (time_unit= in Python) if it is a decimal mark."
        )
    stated = unit is not None
    unit = unit or layout.unit_from_values(np.clip(t, -(2**62), 2**62).astype(np.int64) if whole else t)
    return Dialect(first, separator, order, unit, size, example, whole, stated)
