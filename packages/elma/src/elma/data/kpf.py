"""KPF, Kitware's annotation format: YAML lists of boxes, of the types of tracks, and of activities."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from elma.data.limits import LARGEST, check_size
from trainkit.errors import UserError
from trainkit.spreadsheet import read_text

GEOM_MB = 300
LIST_MB = 20
DEEPEST = 20
REMEDY = "Correct it, or restore the file from the annotations' repository."

_COMMENT = re.compile(r"#.*")
_ENTRY_START = re.compile(r"\n(?:-(?=\s)|[ \t]*-(?=[ \t]*\{))")
_META = re.compile(r"[\s{]*meta\s*:")
_TRACK = re.compile(r"id1\s*:\s*(\d{1,30})\s*(?:[,}\n]|$)")
_FRAME = re.compile(r"ts0\s*:\s*(\d{1,9})(?:\.0*)?\s*(?:[,}\n]|$)")
_BOX = re.compile(r"g0\s*:\s*" + r"\s+".join([r"([-+.\de]+)"] * 4) + r"[ \t]*(?:[,}\n]|$)")


class Span(NamedTuple):
    """A stretch in which a track does an activity. Both ends are included."""

    agent: str
    name: str
    first: int
    last: int


def read_geom(path: Path) -> pd.DataFrame:
    """Read the agent, frame and two corners of each box.

    These files reach tens of megabytes, too much for a YAML parser, so the three fields are picked out by
    pattern.
    """
    check_size(path, GEOM_MB)
    text = _COMMENT.sub("", read_text(path)).lower().replace('"', "").replace("'", "")
    line, rows = 0, []
    for index, entry in enumerate(_ENTRY_START.split("\n" + text)):
        # What precedes the first entry is a title or YAML's own preamble, unless it holds a box.
        if (index or "g0" in entry) and not _META.match(entry):
            try:
                [agent], [frame], [box] = _TRACK.findall(entry), _FRAME.findall(entry), _BOX.findall(entry)
                x1, y1, x2, y2 = map(float, box)
            except ValueError:
                x1 = y1 = x2 = y2 = math.nan
            if not abs(x1) + abs(y1) + abs(x2) + abs(y2) < LARGEST or entry.count("{") != entry.count("}"):
                raise UserError(
                    f"{path}, line {max(line, 1)}: the entry is not like "
                    f"`- {{ geom: {{ id1: 7, ts0: 25, g0: 10 20 30 40 }} }}`. {REMEDY}"
                )
            rows.append((str(int(agent)), int(frame), x1, y1, x2, y2))
        line += entry.count("\n") + 1
    if not rows:
        raise UserError(f"{path} holds no boxes. {REMEDY}")
    return pd.DataFrame(rows, columns=["agent", "frame", "x1", "y1", "x2", "y2"])


def read_types(path: Path) -> dict[str, str]:
    """Read each track's class, in lower case."""
    types = {}
    for number, entry in _entries(path, "types"):
        try:
            types[str(int(entry["id1"]))] = _likeliest(entry.get("cset3") or entry["obj_type"])
        except (AttributeError, LookupError, TypeError, ValueError):
            raise UserError(
                f"{path}: entry {number} needs an id1, and a cset3 or obj_type. {REMEDY}"
            ) from None
    return types


def read_activities(path: Path) -> list[Span]:
    """Read who does what and when, in lower case. An actor without a timespan has its activity's."""
    spans = []
    for number, entry in _entries(path, "act"):
        try:
            name = _likeliest(entry.get("act2") or entry["act3"])
            for actor in entry["actors"]:
                times = actor.get("timespan") or entry["timespan"]
                if not (ends := [sorted(map(float, time["tsr0"])) for time in times if "tsr0" in time]):
                    raise LookupError
                spans += [Span(str(int(actor["id1"])), name, int(first), int(last)) for first, last in ends]
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
            raise UserError(
                f"{path}: entry {number} needs an act2, and actors that each have an id1 and a timespan like "
                f"[{{ tsr0: [10, 20] }}]. {REMEDY}"
            ) from None
    return spans


def _likeliest(scores: Any) -> str:
    return scores if isinstance(scores, str) else max(scores, key=lambda name: float(scores[name]))


def _entries(path: Path, kind: str) -> Iterator[tuple[int, Any]]:
    """Yield the number and the fields of each entry but `meta`. Every value is text."""
    check_size(path, LIST_MB)
    text, depth = read_text(path).lower(), 0
    try:
        # Aliases multiply a small file, and deep nesting overflows the loader's stack. KPF has neither.
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST or isinstance(event, yaml.AliasEvent):
                raise UserError(f"{path} has YAML aliases or over {DEEPEST} levels, unlike KPF. {REMEDY}")
        entries = yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML ({' '.join(str(error).split())}). {REMEDY}") from None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UserError(f"{path} is not a list of `- {{ {kind}: ... }}` entries. {REMEDY}")
    for number, entry in enumerate(entries, start=1):
        if "meta" not in entry:
            yield number, entry.get(kind, entry)
