"""A pytest plugin for every suite: skip what is too large to run with the kernels as Python."""

import os

import pytest

UNCOMPILED = os.environ.get("NUMBA_DISABLE_JIT") == "1"


def pytest_runtest_setup(item):
    if UNCOMPILED and item.get_closest_marker("compiled"):
        pytest.skip("too large to run uncompiled")
