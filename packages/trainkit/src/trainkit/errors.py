"""The error that a user can fix, and how a command reports it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy."""


@contextmanager
def reported(command: str, *also: type[Exception]) -> Iterator[None]:
    """Turn bad input, a file-system failure or Ctrl-C into one message and a non-zero exit.

    Args:
        command: The name that starts the message.
        *also: Further exceptions whose messages are written for users.
    """
    expected: tuple[type[Exception], ...] = (UserError, OSError, *also)
    try:
        yield
    except expected as error:
        print(f"{command}: error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        print(f"{command}: interrupted", file=sys.stderr)
        raise SystemExit(130) from None
