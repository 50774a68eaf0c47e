"""The `swarmsim` command."""

import signal
import sys
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    # Being told to end then removes an unfinished file, as Ctrl-C does.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from swarmsim.commands import execute  # here, so that Ctrl-C is answered while Numba loads

        execute(argv)
    except (ValueError, OSError, MemoryError) as error:
        print(f"swarmsim: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("swarmsim: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, earlier)
    return 0
