"""What all commands do alike: parse flags, set JAX up, and turn a user's slip into one line."""

import logging
import math
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import platformdirs
from absl import flags

from ultrajax.errors import InputError, Terminated, describe
from ultrajax.jobs.outcome import Outcome
from ultrajax.launch import cluster
from ultrajax.messages import tell

# JAX compiles afresh, Matplotlib draws a box for a letter that it lacks, and we refuse huge images ourselves.
_NOT_FOR_USERS = "Error .* persistent compilation cache|Glyph .* missing from font|Image size .* exceeds"


class Command:
    """A script's flags and its `main`. Each has flags of its own, so it accepts none that it would ignore."""

    def __init__(self, usage: str | None, inputs: str = "", needs_jax: bool = True) -> None:
        """`inputs` asks for the arguments that are not flags, if the command takes any."""
        self.flags = flags.FlagValues()
        self.flags.set_gnu_getopt()
        self.inputs: list[Path] = []
        self._usage, self._wanted, self._needs_jax = usage, inputs, needs_jax
        self._required: list[str] = []
        default = os.environ.get("ULTRAJAX_CACHE_DIR") or platformdirs.user_cache_dir("ultrajax")
        self.text(
            "cache_dir", "Where prepared data and compiled code are kept. It is safe to delete.", default
        )

    def text(self, name: str, help: str, default: str | None = None, required: bool = False) -> None:
        flags.DEFINE_string(name, default, help, flag_values=self.flags)
        self._required += [name] * required

    def number(self, name: str, help: str, default: float | None, least: float, most: float) -> None:
        flags.DEFINE_float(name, default, help, least, most, self.flags)
        flags.register_validator(
            name, lambda value: value is None or math.isfinite(value), "is no number", self.flags
        )

    def count(self, name: str, help: str, default: int | None, least: int, most: int | None = None) -> None:
        flags.DEFINE_integer(name, default, help, least, most, self.flags)

    def switch(self, name: str, help: str) -> None:
        flags.DEFINE_bool(name, False, help, self.flags)

    def path(self, name: str) -> Path | None:
        value = self.flags[name].value if name in self.flags else None
        return Path(value).expanduser() if value else None

    def report(self, outcome: Outcome) -> int:
        """Prints a job's summary, and returns the exit status."""
        if outcome.summary:
            print(outcome)
        return 1 if outcome.faults else 0

    def main(self, function: Callable[[], int | None]) -> None:
        """Decorates the script's body, which may return an exit status."""
        self._main = function

    @property
    def cache_dir(self) -> Path:
        return Path(self.flags.cache_dir).expanduser()

    def run(self, arguments: Sequence[str]) -> int:
        if {"--help", "-h", "--helpfull"} & set(arguments):
            groups = self.flags.flags_by_module_dict().values()
            print(
                self._usage,
                *(f"  --{flag.name}\n{_help(flag)}" for group in groups for flag in group),
                sep="\n",
            )
            return 0
        try:
            self._parse(arguments)
            warnings.filterwarnings("ignore", _NOT_FOR_USERS)
            if self._needs_jax:
                self.set_up_jax()
            return self._main() or 0
        except BrokenPipeError:  # As under `| head`.
            return 1
        except (InputError, OSError, MemoryError) as error:
            tell(describe(error))
            cluster.abandon()
            return 1
        except Terminated:
            tell("Saved and stopped on SIGTERM. Run the same command to go on.")
            return 143
        except KeyboardInterrupt:
            tell("Interrupted. Run the same command to go on.")
            return 130

    def _parse(self, arguments: Sequence[str]) -> None:
        self.flags.unparse_flags()
        try:
            self.inputs = [Path(argument) for argument in self.flags(["ultrajax", *arguments])[1:]]
        except flags.Error as error:
            raise InputError(f"{str(error).rstrip('.')} (see --help)") from None
        if missing := [name for name in self._required if not self.flags[name].value]:
            raise InputError(f"--{missing[0]} is missing. {self.flags[missing[0]].help}")
        if self.inputs and not self._wanted:
            raise InputError(f"'{self.inputs[0]}' is not a flag. Write options as --name=value.")
        if self._wanted and not self.inputs:
            raise InputError(f"An argument is missing. {self._wanted}")

    def set_up_jax(self) -> None:
        import jax

        # tensorboardX would import this, and with it urllib3, which opens a socket to see if there is IPv6.
        sys.modules.setdefault("google.cloud.storage", cast(Any, None))
        # Orbax and TFDS narrate their work and its faults.
        for name in ("absl", "asyncio", "concurrent.futures"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        sys.unraisablehook = _report_unraisable
        jax.config.update("jax_compilation_cache_dir", str(self.cache_dir / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        cluster.join(self.flags)


def _report_unraisable(fault: Any) -> None:
    """After a failed save, each of Orbax's other writes would print this."""
    if str(fault.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(fault)


def _help(flag: flags.Flag) -> str:
    text = flag.help.partition(";\n")[0]  # absl appends a sentence to a flag that can be repeated.
    return flags.text_wrap(f"{text} Default: {flag.default}" if flag.default else text, 100, indent=" " * 6)
