"""Suite files: which models are trained on what, for how long, and what the report shows."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from trainkit.errors import UserError

SHIPPED = Path(__file__).with_name("suites")
MOST_BYTES, MOST_VALUES, MOST_ANCESTORS = 2**18, 50_000, 8

SETTING = re.compile(r"model|data|(model|data|trainer)\.[\w.]+")
RESERVED = ("trainer.max_steps", "trainer.max_epochs", "trainer.max_time", "trainer.devices")
LABELS = ["row", "kind", "fold", "seeds", "auxiliary labels", "hardware", "source"]  # a report's own columns


def check_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Refuse what is not an option of `fit` that a suite may set."""
    for name, value in settings.items():
        if not SETTING.fullmatch(name):
            raise UserError(f"{name!r} is unknown. Settings are model, data, model.X, data.X and trainer.X")
        if name in RESERVED:
            raise UserError(f"swarmbench sets {name} itself. A run has one device and budget_s or max_steps")
        if name in ("model", "data") and not isinstance(value, str):
            raise UserError(f"{name} must name a class. Write its arguments as {name}.X: value")
    return settings


Settings = Annotated[dict[str, JsonValue], AfterValidator(check_settings)]


class Strict(BaseModel):
    """A part of a suite file, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _empty_is_default(cls, value: Any, info: ValidationInfo) -> Any:
        """Accept a key with nothing under it, as when its lines are commented out."""
        field = cls.model_fields.get(str(info.field_name))
        return field.get_default() if value is None and field and not field.is_required() else value


class Oracle(Strict):
    """The options of `swarmbench.oracle`."""

    sequences: PositiveInt | None = None
    futures: PositiveInt = 32
    every: PositiveInt = 8


class Layer(Strict):
    """What is said about a row in one place. docs/swarmbench.md describes the keys; the rest are settings."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    budget_s: float | None = Field(default=None, gt=0)
    max_steps: PositiveInt | None = None
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] | None = Field(default=None, min_length=1)
    test: Settings = {}
    for_data: dict[str, Settings] = {}
    auxiliary: bool | None = None
    skip: bool | None = None
    oracle: Oracle | None = None
    speed: str | None = Field(default=None, pattern=r"^\w+( .*)?$")

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_settings(self.model_extra or {})
        if self.budget_s and self.max_steps:
            raise UserError("Give budget_s or max_steps, not both")
        return self


class Row(Layer):
    """A layer for all sizes, and one on top of it for each size."""

    like: str | None = None
    smoke: Layer = Layer()
    cpu: Layer = Layer()
    paper: Layer = Layer()


class Plot(Strict):
    """A figure besides that of the scores."""

    kind: Literal["strength", "convergence", "change", "accuracy"]
    strengths: list[float] = Field([3.0], max_length=9)


class Published(Strict):
    """Figures that a paper printed."""

    columns: list[str]
    rows: dict[str, list[float | None]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(len(values) != len(self.columns) for values in self.rows.values()):
            raise UserError("Give each row one value for each column, null where there is none")
        if taken := set(self.columns) & set(LABELS):
            raise UserError(f"The report has a column {min(taken)!r} of its own. Give this one another name")
        return self


class SuiteFile(Strict):
    """The keys of a suite file."""

    extends: str | None = None
    title: str = ""
    command: Literal["evmap", "elma"] | None = None
    notes: list[str] = []
    columns: list[str] = []
    figures: list[Plot] = []
    published: dict[str, Published] = {}
    folds: dict[str, Annotated[list[str], Field(min_length=1)]] = Field({}, max_length=1)
    defaults: Row = Row()
    rows: dict[str, Row | None] = {}


@dataclass(frozen=True)
class Suite:
    """A suite with all that it inherits.

    Attributes:
        name: Its file's name, without the suffix.
        argument: What a command calls it: that name if it is shipped, or else its file's whole name.
        file: Its keys, and those of its ancestors that it leaves out.
        defaults: Every ancestor's defaults and then its own.
        known: What is said about each of its own and its ancestors' rows, the earliest first.
    """

    name: str
    argument: str
    file: SuiteFile
    defaults: list[Row]
    known: dict[str, list[Row]]

    def layers(self, row: str, size: str) -> list[Layer]:
        """Return what applies to a row at a size. The later wins."""
        return [layer for said in (*self.defaults, *self.known[row]) for layer in (said, getattr(said, size))]


def shipped() -> list[str]:
    """Name the suites that come with the package."""
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load(name: str, beside: Path = Path(), depth: int = 0) -> Suite:
    """Read a shipped suite, or the file at a path that is relative to `beside`."""
    path = SHIPPED / f"{name.lower()}.yaml" if name.lower() in shipped() else beside / name
    if not path.is_file():
        raise UserError(f"There is no suite {name!r}. Give a YAML file, or one of {', '.join(shipped())}.")
    if depth > MOST_ANCESTORS:
        raise UserError(f"{path} extends itself, or more than {MOST_ANCESTORS} suites. Check `extends`.")
    own = _read(path)
    parent = load(own.extends, path.parent, depth + 1) if own.extends else Suite("", "", own, [], {})
    known = dict(parent.known)
    for title, row in own.rows.items():
        row = row or Row()
        earlier = _as_spelled(row.like, known) if row.like else _as_spelled(title, parent.known)
        if row.like is not None and earlier not in known:
            raise UserError(
                f"{path}: row {title!r} is like {row.like!r}, which is no earlier row. "
                f"Choose from {', '.join(known) or 'none'}."
            )
        known[title] = [*known.get(earlier, []), row]
    file = parent.file.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
    if not file.rows:
        raise UserError(f"{path} has no rows. Add some under `rows:`, as the shipped suites in {SHIPPED} do.")
    argument = path.stem if path.parent == SHIPPED else path.name
    return Suite(path.stem, argument, file, [*parent.defaults, own.defaults], known)


def _as_spelled(name: str, rows: Collection[str]) -> str:
    """Return the row that a name means in any letter case, or else the name."""
    return name if name in rows else next((row for row in rows if row.casefold() == name.casefold()), name)


def _read(path: Path) -> SuiteFile:
    if path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is larger than a suite may be ({MOST_BYTES // 1024} KiB). Check the path.")
    try:
        loader = yaml.SafeLoader(path.read_bytes())
        if not isinstance(root := loader.get_single_node(), yaml.MappingNode):
            raise UserError(f"{path} must hold `name: value` settings, as the suites in {SHIPPED} do.")
        _check_nodes(path, root)
        return SuiteFile.model_validate(loader.construct_document(root))
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML. Correct it here: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            message = "This key is unknown. Check its spelling and its indentation"
        raise UserError(f"{path}, at {' > '.join(map(str, first['loc']))}: {message}.") from None


def _check_nodes(path: Path, root: yaml.Node) -> None:
    """Keep keys as typed, and refuse a repeated one or aliases that unfold without bound."""
    waiting = [root]
    for _ in range(MOST_VALUES):
        if not waiting:
            return
        node = waiting.pop()
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    line = key.start_mark.line + 1
                    raise UserError(f"{path}, line {line}: {key.value!r} is given twice. Keep one.")
                seen.add(str(key.value))
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    key.tag = "tag:yaml.org,2002:str"  # or a row named `off` would be False
                waiting.append(value)
    raise UserError(f"{path} holds more than {MOST_VALUES:,} values. Split it into several suites.")
