"""Finding the model or data class that a user or a checkpoint names."""

import inspect
import pkgutil
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from trainkit.errors import UserError
from trainkit.record import class_path

T = TypeVar("T")

OWN_PACKAGES = ("baselines", "elma", "evmap")


def choices(base: type[T]) -> list[type[T]]:
    """Return the concrete classes, among those imported so far, that derive from `base`."""
    found = [] if inspect.isabstract(base) else [base]
    for child in base.__subclasses__():
        found += [cls for cls in choices(child) if cls not in found]
    return found


def named_by_user(name: str, base: type[T], option: str) -> type[T]:
    """Return the class with a short name, in any letter case, or import the one with a dotted path."""
    if "." in name:
        try:
            found = [pkgutil.resolve_name(name)]
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"Cannot import {name} ({error}). {_remedy(base, option)}") from None
    else:
        known = choices(base)
        found = [cls for cls in known if cls.__name__ == name]
        found = found or [cls for cls in known if cls.__name__.lower() == name.lower()]
    if not found or found[-1] not in choices(base):
        raise UserError(f"There is no --{option} {name!r}. {_remedy(base, option)}")
    return found[-1]


def named_by_checkpoint(path: str, base: type[T], option: str) -> type[T]:
    """Return one of our own classes, or one already imported. A file must not import anything else."""
    if _is_own(path):
        pkgutil.resolve_name(path)
    for cls in choices(base):
        if class_path(cls) == path:
            return cls
    raise UserError(
        f"The checkpoint's {option} is {path}, which is not one of this command's own. If another command "
        f"made it, use that one. If it is your class and you trust it, name it with --{option} {path}."
    )


def names(base: type[object]) -> str:
    """List the short names that a user can choose from."""
    return ", ".join(sorted({cls.__name__ for cls in choices(base)}))


def _is_own(path: str) -> bool:
    """Tell, without importing, whether one of our packages lists a class among its public names.

    The package's name is not enough: other people's modules are called `baselines` too.
    """
    package, _, inner = str(path).partition(".")
    module, _, name = inner.rpartition(".")
    spec = find_spec(package) if package in OWN_PACKAGES else None
    if spec is None or spec.origin is None or not (stub := Path(spec.origin).with_suffix(".pyi")).is_file():
        return False
    return f"from .{module} import {name} as {name}" in stub.read_text().splitlines()


def _remedy(base: type, option: str) -> str:
    return f"Choose --{option} from {names(base)}, or give the dotted path of a {base.__name__}."
