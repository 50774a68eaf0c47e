"""A whole run, exactly, as a NumPy archive."""

import json
import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np

from swarmsim.limits import LARGEST, SMALLEST, number, require_memory, whole
from swarmsim.rules import rule_named
from swarmsim.run import Run

VERSION = 1

# How the archive, NumPy's header and our JSON fail on bytes that make no sense.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    json.JSONDecodeError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
)


def write_npz(path: Path, run: Run) -> None:
    """Write the two arrays, and everything else as JSON text, so that reading needs no pickle."""
    about = {
        "version": VERSION,
        "world": run.world,
        "wrap": run.wrap,
        "rules": [(tick, type(rule).__name__, rule.parameters) for tick, rule in run.rules],
        "first_tick": run.first_tick,
        "agent_length": run.agent_length,
        "origin": run.origin,
    }
    np.savez(path, positions=run.positions, velocities=run.velocities, swarmsim=json.dumps(about))


def read_npz(path: Path) -> Run:
    """Read what `write_npz` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require_memory(size, str(path), "use a machine with more")
        with np.load(path, allow_pickle=False) as arrays:
            about = json.loads(arrays["swarmsim"].item())
            if about["version"] != VERSION:
                raise ValueError(f"it has format version {about['version']}, not {VERSION}; upgrade swarmsim")
            origin = about["origin"] and tuple(number("origin", at, -LARGEST) for at in about["origin"])
            if origin and len(origin) != len(about["world"]):
                raise ValueError("it is damaged: its origin and its world differ in their axes")
            return Run(
                arrays["positions"],
                arrays["velocities"],
                about["world"],
                about["wrap"],
                tuple((whole("tick", tick), rule_named(*rule)) for tick, *rule in about["rules"]),
                about["first_tick"],
                number("agent_length", about["agent_length"], SMALLEST),
                origin,
            )
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise ValueError(
            "it is damaged or was not saved by swarmsim; bare positions belong in a .npy or .csv file"
        ) from error
