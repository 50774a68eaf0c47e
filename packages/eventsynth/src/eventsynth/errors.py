"""The package's one exception."""


class EventError(ValueError):
    """Bad input of any kind. The message names the cause and is fit to show a user."""
