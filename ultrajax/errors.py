"""The one kind of error that a user can mend."""


class InputError(ValueError):
    """Says in one line what is at fault and what to do. Commands print it without a traceback."""


def describe(error: InputError | OSError) -> str:
    """The file, the fault and the remedy."""
    if isinstance(error, OSError):
        remedy = "Check the path, its permissions and the free space."
        return f"{error.filename or 'A file'}: {error.strerror or error}. {remedy}"
    return " ".join(str(error).splitlines())
