"""Reading a YAML config file so that no setting in it is lost or misread."""

import json
import re
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from trainkit.errors import UserError

MAX_BYTES = 100_000
MAX_VALUES = 10_000  # with every alias written out
MAX_DEPTH = 20


class _Loader(yaml.SafeLoader):
    """YAML as people mean it: 010 is ten, and a date or a time such as 1:30:00 is text."""

    def whole_number(self, node: yaml.ScalarNode) -> int | str:
        if ":" in node.value:
            return node.value
        return int(node.value) if re.fullmatch(r"[-+]?\d+", node.value) else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.whole_number)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read_layers(name: str) -> list[dict[str, Any]]:
    """Return a file's settings, and after them one layer for each dotted name, such as `data.root`."""
    path = Path(name)
    if not path.is_file():
        raise UserError(f"There is no config file at {path}. Check the path, or leave --config out.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the {MAX_BYTES:,} bytes that a config may have.")
    config = _load(path)
    if not isinstance(config, dict):
        raise UserError(f"{path} must hold `name: value` settings. --print_config prints an example.")
    if config.get("config") is not None:
        raise UserError(f"{path} names another config. Give each file its own --config instead.")
    if config.get("trainer") is None:  # as when all its lines are commented out
        config.pop("trainer", None)
    elif not isinstance(config["trainer"], dict | str):
        raise UserError(f"{path}: trainer must hold `name: value` settings, not {config['trainer']!r}.")
    dotted = [
        reduce(lambda value, part: {part: value}, key.split(".", MAX_DEPTH)[::-1], config.pop(key))
        for key in list(config)
        if "." in key
    ]
    return [config, *dotted]


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        try:
            loader = _Loader(file)
            if (root := loader.get_single_node()) is None:
                return {}
            _check(path, root)
            return json.loads(json.dumps(loader.construct_document(root))) or {}
        except UserError:
            raise
        except Exception as error:  # PyYAML lets out whatever a value's constructor raises
            raise UserError(
                f"{path} is not valid YAML of plain values: {' '.join(str(error).split())}. "
                "Correct it there; --print_config prints an example."
            ) from None


def _check(path: Path, root: yaml.Node) -> None:
    """Refuse a name that stands twice, of which YAML keeps the last, and aliases that never end."""
    nodes = [(root, 0)]
    for node, depth in nodes:
        if len(nodes) > MAX_VALUES or depth > MAX_DEPTH:
            raise UserError(
                f"{path} has more than {MAX_VALUES:,} values or {MAX_DEPTH} levels, which no config needs."
            )
        if isinstance(node, yaml.SequenceNode):
            nodes += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            nodes += [(item, depth + 1) for pair in node.value for item in pair]
            names = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in names:
                    raise UserError(
                        f"{path}, line {key.start_mark.line + 1}: {key.value} is set twice. Merge the two."
                    )
                names.add(key.value)
