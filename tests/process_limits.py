"""A pytest plugin for every suite: fixtures that lower the limits of the process."""

import re
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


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
