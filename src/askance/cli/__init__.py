"""The `askance` command. Each subcommand is the function of its own name in its own module."""

import atexit
import gc
import logging
import os
import pkgutil
import re
import sys
from typing import Any

import typer
from typer.core import TyperCommand

from askance import __version__
from askance.errors import InputError, UsageError

COMMANDS = ("demo", "predict", "summarize", "view", "train", "evaluate", "synth", "render", "info")
_OBJECTS_A_COLLECTION = 100_000  # imports make many objects and no garbage


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer's list of arguments and options, without the Python types that it adds."""
        write = formatter.write_dl
        formatter.write_dl = lambda rows: write(
            [(re.sub(" <.*>", "", n), text) for n, text in rows]
        )
        super().format_options(ctx, formatter)


def main(arguments: list[str] | None = None) -> None:
    """Run a subcommand. Exit status: 0, 1 if input could not be read, 2 for a wrong call."""
    if arguments is None:  # the process is ours
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        atexit.register(gc.freeze)
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # --jobs says how many cores to use
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich would triple the time of --help
    )
    app.callback(invoke_without_command=True)(_options)
    for name in COMMANDS:
        app.command(cls=_Command)(pkgutil.resolve_name(f"askance.cli.{name}:{name}"))
    log = logging.getLogger("askance")
    handler, level = logging.StreamHandler(sys.stderr), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="askance")
    except (UsageError, InputError, OSError) as error:
        log.error("askance: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Read facial expressions from turned heads: 3D scans, depth frames, photos and video."""
    if version:
        print(f"askance {__version__}")
        raise typer.Exit
