"""A table's time column, as spreadsheets, loggers and pandas write it."""

import re
import warnings
from pathlib import Path

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from trainkit.errors import UserError
from trainkit.spreadsheet import BLANKS, require

LONGEST = 60  # characters
EXPECTED = "seconds, or a date and time like 2024-05-31 14:03:07.25"

_TWELVE_HOUR = re.compile(r"(?<![\d:])(0?[1-9]|1[0-2])(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AaPp])[Mm]\b")
_DURATION = r"(?:\d{1,4} days? )?\d{1,4}:\d\d:\d\d(?:\.\d+)?"
_MINUTES = r"\d\d?:\d\d(?:\.\d+)?"
_ZONE = r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d(?::?\d\d)?)$"


def as_text(cells: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """Return any cells as text, with missing ones empty."""
    return cells.astype("string").fillna("").astype(str)


def read_times(source: Path | str, cells: pd.Series) -> pd.Series | None:
    """Read date-times as such, and durations or times of day as seconds. Return None for plain numbers."""
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds()
    if cells.dtype.kind in "Miuf":
        return cells if cells.dtype.kind == "M" else None
    text = as_text(cells).str.replace(",", ".")
    if not text.str.contains(r"\d[:/]\d|\d-\d\d-").any():
        return None
    require(source, text.str.slice(stop=LONGEST), text.str.len() <= LONGEST, EXPECTED)
    if text.str.contains(r"[AaPp][Mm]\b").any():
        text = text.str.replace(_TWELVE_HOUR, _on_24_hours, regex=True)
    blank = text.str.lower().isin(BLANKS)
    times = _seconds(source, text[~blank])
    if times is None:
        times = _dates(source, text[~blank])
    require(source, cells[~blank], times.notna(), EXPECTED)
    return times.reindex(cells.index)


def _on_24_hours(time: re.Match[str]) -> str:
    return f"{int(time[1]) % 12 + 12 * (time[3] in 'Pp'):02d}{time[2]}"


def _seconds(source: Path | str, text: pd.Series) -> pd.Series | None:
    """Read times without dates, if all are such."""
    period, turn = 24 * 3600, "midnight. Add their dates"
    # Spreadsheets show fractions of a second as 03:07.2. A plain 03:07 might be hours and minutes.
    if text.str.fullmatch(_MINUTES).all() and text.str.contains(".", regex=False).any():
        text, period, turn = "0:" + text, 3600, "a full hour. Add their hours"
    if not text.str.fullmatch(_DURATION).all():
        return None
    seconds = pd.to_timedelta(text, errors="coerce").dt.total_seconds()
    if seconds.max() - seconds.min() > period * 23 / 24 and seconds.max() < period:
        raise UserError(f"{source} has times on both sides of {turn}.")
    return seconds


def _dates(source: Path | str, text: pd.Series) -> pd.Series:
    stamps = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if stamps.isna().all():
        with warnings.catch_warnings(action="ignore"):
            forms = {guess_datetime_format(text.iloc[0], day_first) for day_first in (True, False)}
        readings = [pd.to_datetime(text, format=form, utc=True, errors="coerce") for form in forms if form]
        whole = [reading for reading in readings if reading.notna().all()]
        if whole and not whole[0].equals(whole[-1]):
            return _within_one_day(source, text)
        stamps = whole[0] if whole else max(readings, key=pd.Series.count, default=stamps)
    zoned = text.str.contains(_ZONE)
    require(source, text, zoned | stamps.isna() | (not zoned.any()), "a time with a zone, like the others")
    return stamps if zoned.any() else stamps.dt.tz_localize(None)


def _within_one_day(source: Path | str, text: pd.Series) -> pd.Series:
    """Read the times of day beside a date whose day and month could be swapped, if it never changes."""
    parts = text.str.partition(" ")
    if parts[0].nunique() > 1 or (seconds := _seconds(source, parts[2])) is None:
        raise UserError(
            f"{source} has dates such as {text.iloc[0]!r}, whose day and month could be swapped. "
            f"Write them as {EXPECTED}."
        )
    return seconds
