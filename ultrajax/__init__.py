"""Deep learning for ultrasound tongue imaging. Importing it is lazy, and changes no JAX setting."""

import importlib
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "Contours": "ultrajax.io.contours",
    "InputError": "ultrajax.errors",
    "Recording": "ultrajax.io.recording",
    "read_recording": "ultrajax.io.inputs.finding",
    "trace": "ultrajax.jobs.trace.recording",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ultrajax' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
