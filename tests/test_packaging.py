import importlib.metadata
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
MEMBERS = [*sorted((ROOT / "packages").iterdir()), ROOT / "benchmarks"]


def settings(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def bounds(folders):
    """Return each third-party requirement's extras and tightest bounds."""
    found = {}
    for line in (line for folder in folders for line in settings(folder)["project"]["dependencies"]):
        if not line.startswith("swarmcast-"):
            requirement = Requirement(line)
            entry = found.setdefault(requirement.name, {"extras": set()})
            entry["extras"] |= requirement.extras
            for bound in requirement.specifier:
                tighter, version = max if bound.operator == ">=" else min, Version(bound.version)
                entry[bound.operator] = tighter(version, entry.get(bound.operator, version))
    return found


def test_the_bundle_requires_the_union_of_the_packages_requirements():
    assert bounds([ROOT]) == bounds(MEMBERS)


def test_the_bundle_holds_every_package_and_command_at_one_version():
    bundle, members = settings(ROOT), [settings(folder)["project"] for folder in MEMBERS]
    sources = {path.parent for folder in MEMBERS for path in folder.glob("src/*/__init__.py")}
    assert {
        ROOT / path for path in bundle["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    } == sources
    assert bundle["project"]["scripts"] == {
        k: v for member in members for k, v in member.get("scripts", {}).items()
    }
    assert {member["version"] for member in members} == {bundle["project"]["version"]}
    assert f"SWARMCAST_PIN='=={bundle['project']['version']}'" in (ROOT / "Makefile").read_text()


@pytest.fixture(scope="module")
def owners():
    return importlib.metadata.packages_distributions() | {m.name: [f"swarmcast-{m.name}"] for m in MEMBERS}


@pytest.mark.parametrize("folder", MEMBERS, ids=lambda folder: folder.name)
def test_a_package_declares_what_it_imports(folder, owners):
    project = settings(folder)["project"]
    extras = [
        line
        for name, lines in project.get("optional-dependencies", {}).items()
        if name != "test"
        for line in lines
    ]
    declared = {canonicalize_name(re.match(r"[\w-]+", line)[0]) for line in project["dependencies"] + extras}
    sources = "\n".join(path.read_text() for path in folder.glob("src/**/*.py"))
    imported = set(
        re.findall(r"^\s*(?:import (?=\S+(?: as \w+)?(?:  #.*)?$)|from (?=\S+ import ))(\w+)", sources, re.M)
    )
    for module in imported - sys.stdlib_module_names - {path.name for path in folder.glob("src/*")}:
        if module in owners:  # v2e is optional and has no distribution
            assert declared & set(map(canonicalize_name, owners[module])), module


def test_every_suite_has_a_ci_job():
    jobs = re.search(r"suite: \[(.*)\]", (ROOT / ".github/workflows/ci.yml").read_text())[1].split(", ")
    made = re.search(r"PKG \?= (.*)", (ROOT / "Makefile").read_text())[1].split()
    assert set(jobs) == set(made) == {folder.name for folder in MEMBERS} | {"tests"}


def test_the_simulator_and_the_camera_load_neither_torch_nor_lightning():
    code = "import sys; from swarmsim import *; from eventsynth import *; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"torch", "lightning"} & set(loaded)
