import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from uncompiled import UNCOMPILED

import swarmsim

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=4 if UNCOMPILED else 40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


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
