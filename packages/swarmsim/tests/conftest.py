import os
import re
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import swarmsim

UNCOMPILED = os.environ.get("NUMBA_DISABLE_JIT") == "1"

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=4 if UNCOMPILED else 40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_configure(config):
    config.addinivalue_line("markers", "compiled: too large to run with NUMBA_DISABLE_JIT=1")


def pytest_runtest_setup(item):
    if UNCOMPILED and item.get_closest_marker("compiled"):
        pytest.skip("too large to run uncompiled")


@pytest.fixture
def limited():
    """Lower one of the process's limits, such as "FSIZE", for the length of a block."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limit(name, most):
        kind = getattr(resource, f"RLIMIT_{name}")
        before = resource.getrlimit(kind)
        resource.setrlimit(kind, (most, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(kind, before)

    return limit


@pytest.fixture
def capped(limited):
    """End the tests if a fuzzed file takes a minute, and deny it more than 2 GB."""
    status = Path("/proc/self/status")
    if not status.exists():
        pytest.skip("the caps need Linux")
    held = 1024 * int(re.findall(r"VmData:\s*(\d+)", status.read_text())[0])
    with limited("CPU", int(time.process_time()) + 60), limited("DATA", held + 2**31):
        yield


@pytest.fixture(scope="session")
def state():
    """Build a run of one tick from (agents, dims) positions and either velocities or headings in degrees."""

    def build(positions, velocities=None, *, degrees=None, world=71.0, wrap=True):
        if velocities is None:
            velocities = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        return swarmsim.Run(np.array([positions], float), np.array([velocities], float), world, wrap)

    return build


@pytest.fixture(scope="session")
def offsets():
    """Return [i, j] = the shortest vector from agent i to agent j, by brute force."""

    def between(positions, world, wrap):
        difference = positions[None] - positions[:, None]
        sides = np.array(world)
        return (difference + sides / 2) % sides - sides / 2 if wrap else difference

    return between


@pytest.fixture
def swarms():
    if "SWARMCAST_TEST_DATA" not in os.environ:
        pytest.skip("SWARMCAST_TEST_DATA is not set")
    return Path(os.environ["SWARMCAST_TEST_DATA"]) / "swarms"
