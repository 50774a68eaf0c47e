"""`make test-install`: the latest commit, installed in empty environments outside the checkout.

uv links each environment from its cache, so torch is unpacked once. `UV_*` variables can name an index.
"""

import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
MEMBERS = [*sorted(f"packages/{path.name}" for path in (ROOT / "packages").iterdir()), "benchmarks"]
EVERY_MEMBER = pytest.mark.parametrize("member", MEMBERS, ids=lambda member: Path(member).name)

# Without stored bytecode, each command would spend half a minute compiling torch.
NOT_INHERITED = {"PYTHONPATH", "SWARMCAST_PIN", "PYTHONDONTWRITEBYTECODE"}
BRIEFLY = "--trainer.max_steps 2 --trainer.accelerator cpu"
JOBS = {
    f"evmap fit --config evmap.yaml --data.train 2 --data.val 1 {BRIEFLY}": "runs/evmap/*/*/best.ckpt",
    f"elma fit --data.train_scenes 2 --data.val_scenes 1 {BRIEFLY}": "runs/elma/*/*/best.ckpt",
    "swarmsim run --steps 60 --size 256 --out flock.mp4": "flock.mp4",
    "evmap analyze flock.mp4 --out timeline.csv --plot timeline.png": "timeline.png",
    "elma forecast tracks.csv --fps 2.5 --out futures.csv --plot futures.png": "futures.png",
}
TRACKS = "frame,agent,x,y\n" + "".join(f"{t},a,{t / 2},0\n{t},b,3,{t / 2 - 4}\n" for t in range(8))


class Site:
    """A clone of the repository, and the place of one environment after another."""

    def __init__(self, folder):
        self.clone, self.venv = folder / "clone", folder / "venv"
        # Both caches go by a file's path. So each environment finds what the one before it compiled.
        self.variables = {
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
            "NUMBA_CACHE_DIR": str(folder / "kernels"),
            "VIRTUAL_ENV": str(self.venv),
            "UV_PROJECT_ENVIRONMENT": str(self.venv),
            "OMP_NUM_THREADS": "1",
        }
        subprocess.run(["git", "clone", "--quiet", ROOT, self.clone], check=True)
        self.version = tomllib.loads((self.clone / "pyproject.toml").read_text())["project"]["version"]

    def run(self, line, *more, cwd=None, **variables):
        """Run uv or one of the environment's programs, with none of the checkout's on PATH."""
        program, *args = shlex.split(line)
        command = [find_uv_bin() if program == "uv" else self.venv / "bin" / program, *args, *more]
        others = (entry for entry in os.get_exec_path() if Path(entry) != Path(sys.executable).parent)
        inherited = {name: os.environ[name] for name in os.environ.keys() - NOT_INHERITED}
        path = {"PATH": os.pathsep.join([str(self.venv / "bin"), *others])}
        subprocess.run(command, cwd=cwd, env=inherited | path | self.variables | variables, check=True)

    def empty(self):
        self.run("uv venv --quiet --clear --python", sys.executable, self.venv)

    def install(self, *requirements):
        """Install as pip would, which knows nothing of uv's workspace."""
        self.empty()
        self.run("uv pip install --quiet --no-sources", *requirements)

    def run_jobs(self):
        Path("tracks.csv").write_text(TRACKS)
        Path("evmap.yaml").write_bytes((self.clone / "evmap.yaml").read_bytes())
        for line, made in JOBS.items():
            self.run(line)
            assert any(Path().glob(made)), line


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


def test_the_commands_run_from_built_wheels(site):
    for member in MEMBERS:
        site.run("uv build --quiet --wheel -o dist", site.clone / member, SWARMCAST_PIN=f"=={site.version}")
    site.install(*Path("dist").glob("*.whl"))
    site.run_jobs()
    site.run("swarmbench list")


def test_the_commands_run_from_a_git_url(site):
    site.install(f"git+{site.clone.as_uri()}")
    site.run_jobs()
    site.run("swarmbench list")


def test_uv_sync_gives_every_command(site):
    site.empty()
    site.run("uv sync --quiet", cwd=site.clone)
    for command in tomllib.loads((site.clone / "pyproject.toml").read_text())["project"]["scripts"]:
        site.run(f"{command} --help")


@EVERY_MEMBER
def test_a_package_alone_has_its_public_names(site, member):
    (package,) = (site.clone / member / "src").glob("*/__init__.py")
    site.install(site.clone / member)
    site.run("python -c", f"from {package.parent.name} import *")


@EVERY_MEMBER
def test_a_package_with_its_test_extra_passes_its_own_suite(site, member):
    site.install(f"{site.clone / member}[test]")
    site.run("pytest -q", member, cwd=site.clone)
