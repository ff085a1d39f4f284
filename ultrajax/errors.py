"""The errors that commands report in one line."""


class InputError(ValueError):
    """Says in one line what is at fault and what to do. Commands print it without a traceback.

    Example:
        >>> import ultrajax
        >>> try:
        ...     ultrajax.read_recording("missing.ult")
        ... except ultrajax.InputError as error:
        ...     print(error)
        missing.ult does not exist. Check the path.
    """


class DivergenceError(InputError):
    """Training left the range of sensible numbers."""


class Terminated(KeyboardInterrupt):
    """Training has saved a checkpoint and stopped, because of SIGTERM."""


def describe(error: InputError | OSError | MemoryError) -> str:
    """Returns one line with the file, the fault and the remedy."""
    if isinstance(error, MemoryError):
        return "Memory ran out. Check the sizes that the input states, or split it."
    if isinstance(error, OSError):
        remedy = "Check the path, its permissions and the free space."
        if isinstance(error, PermissionError):  # So Windows refuses a table that is open in Excel.
            remedy = "Close it if another program has it open, or else check its permissions."
        return f"{error.filename or 'A file'}: {error.strerror or error}. {remedy}"
    return " ".join(str(error).splitlines())
