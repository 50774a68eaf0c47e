"""The ``eventsynth`` command."""

import sys
import warnings
from collections.abc import Sequence

from eventsynth.cli.signals import ending_on_signals
from eventsynth.errors import EventError


@ending_on_signals()
def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    try:
        from eventsynth.cli import arguments, commands  # here, so that Ctrl-C is answered while NumPy loads

        args = arguments.parse(sys.argv[1:] if argv is None else list(argv))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(
                f"eventsynth: warning: {message}", file=sys.stderr
            )
            getattr(commands, args.command)(args)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 1
    except (EventError, OSError) as error:
        print(f"eventsynth: error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("eventsynth: error: Out of memory; try a smaller --size or --batch-size.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("eventsynth: interrupted; no unfinished file was kept.", file=sys.stderr)
        return 130
    return 0
