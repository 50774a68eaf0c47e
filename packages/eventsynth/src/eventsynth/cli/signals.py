"""Ending the command by an exception, so that its unfinished files are removed."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Timer
from typing import Any

_SIGNALS = {KeyboardInterrupt: signal.SIGINT, SystemExit: signal.SIGTERM}


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """Make SIGTERM raise, as Ctrl-C does, and see that neither is lost."""
    report = sys.unraisablehook

    def repeat(lost: Any) -> None:
        """Send a signal again if it came during one of h5py's finalizers, whose exceptions Python drops."""
        if lost.exc_type not in _SIGNALS:
            return report(lost)
        timer = Timer(0.01, signal.raise_signal, [_SIGNALS[lost.exc_type]])
        undo.callback(timer.cancel)
        timer.start()

    with ExitStack() as undo:
        earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        undo.callback(signal.signal, signal.SIGTERM, earlier)
        sys.unraisablehook = repeat
        undo.callback(setattr, sys, "unraisablehook", report)
        yield
