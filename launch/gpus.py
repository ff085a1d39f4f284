"""Which GPUs `--devices=N` takes. JAX would give every run the first ones."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import filelock

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_QUERY = "nvidia-smi", "--query-gpu=memory.used,uuid", "--format=csv,noheader,nounits"
_QUERY_SECONDS = 30


@contextlib.contextmanager
def claim(count: int | None, cache: Path) -> Iterator[None]:
    """Shows JAX only the `count` freest NVIDIA GPUs. It must come before JAX's first computation.

    Runs that start together all find the same GPUs empty, so each also holds a lock in `cache` for its own.
    Where too few are free, they are shared. A user's or a scheduler's own choice of GPUs stands.
    """
    with contextlib.ExitStack() as locks:
        if count and _VISIBLE not in os.environ:
            found = _emptiest_first()
            chosen: list[str] = []
            for gpu in found:
                if len(chosen) < count and _lock(cache / "gpus" / f"{gpu}.lock", locks):
                    chosen.append(gpu)
            chosen += [gpu for gpu in found if gpu not in chosen]
            if chosen:
                os.environ[_VISIBLE] = ",".join(chosen[:count])
        yield


def _emptiest_first() -> list[str]:
    """Returns the GPUs' UUIDs, or none if the driver does not say how much of each is in use."""
    try:
        listing = subprocess.run(_QUERY, capture_output=True, text=True, check=True, timeout=_QUERY_SECONDS)
        rows = [line.split(",") for line in listing.stdout.splitlines()]
        used = {uuid.strip(): int(megabytes) for megabytes, uuid in rows}
    except (OSError, subprocess.SubprocessError, ValueError):
        return []
    return sorted(used, key=used.__getitem__)


def _lock(path: Path, locks: contextlib.ExitStack) -> bool:
    """Takes the lock until `locks` closes, and says whether it was free."""
    try:
        locks.enter_context(filelock.FileLock(path, blocking=False))
    except filelock.Timeout:
        return False
    return True
