"""A pytest plugin for every suite: keep the garbage collector away from what imports have made.

With torch and Lightning loaded, a full collection takes most of a second, and a run would make dozens.
"""

import gc


def pytest_sessionstart():
    gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.enable()


def pytest_runtest_logfinish():
    """A test may have imported more."""
    gc.collect()
    gc.freeze()
