"""The flocking rules, one to a file. A new file here adds its rule to the command and to AgentPy."""

import importlib
import pkgutil
from collections.abc import Mapping

from swarmsim.rule import RULES, Rule

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def rule_named(name: str, parameters: Mapping[str, float]) -> Rule:
    """Return the rule of this name, in any letter case, with some parameters changed from their defaults."""
    if str(name).lower() not in RULES:
        raise ValueError(f"there is no rule {name!r}; choose from {', '.join(RULES)}")
    return RULES[name.lower()]().changed(parameters)
