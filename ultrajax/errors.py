"""The one kind of error that a user can mend."""


class InputError(ValueError):
    """Says in one line what is at fault and what to do. Commands print it without a traceback."""
