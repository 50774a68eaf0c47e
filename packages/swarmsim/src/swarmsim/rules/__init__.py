"""The flocking rules, one to a file. A new file here adds its rule to the command and to AgentPy."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
