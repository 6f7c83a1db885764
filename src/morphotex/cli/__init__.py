"""The command line: parse, call a workflow, print. Heavy imports wait until a command runs."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Annotated

import typer

from morphotex.cli.output import RESULTS, Output, announce, note
from morphotex.cli.workspace import data
from morphotex.errors import MorphotexError, without_secrets
from morphotex.writing import disk_advice

_INTERRUPTED = 130
_COMMANDS = {
    "train": ("train", "tune"),
    "check": ("check",),
    "features": ("features",),
    "segment": ("segment",),
    "predict": ("predict",),
    "runs": ("evaluate", "runs", "compare", "report", "reproduce"),
    "registry": ("models", "promote", "rollback", "restore", "verify", "export"),
    "serve": ("serve",),
    "ui": ("ui",),
    "workspace": ("init",),
    "config": ("options", "config"),
    "cache": ("cache",),
}

app = typer.Typer(
    name="morphotex",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
for _module, _names in _COMMANDS.items():
    for _name in _names:
        app.command()(getattr(import_module(f"morphotex.cli.{_module}"), _name))
app.add_typer(data, name="data")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Turn labelled biomedical images into a small model whose score can be believed.

    A research tool, not a medical device. Start with: morphotex tune --data FOLDER
    """
    if context.invoked_subcommand is None:
        from importlib import metadata

        print(f"morphotex {metadata.version('morphotex')}" if version else context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command, print its result or its failure, and return the exit status."""
    as_json = "--json" in arguments
    RESULTS.set(sys.stdout)
    try:
        # With --json nothing but the document may reach stdout, whatever a library or a user's stage prints.
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            output = app(list(arguments), prog_name="morphotex", standalone_mode=False)
    except MorphotexError as error:
        return _fail(error.kind, str(error), error.exit_status, as_json)
    except typer.TyperException as error:
        return _fail("usage", f"{error.format_message()} See --help.", 2, as_json)
    except OSError as error:
        advice = (
            disk_advice(error)
            or "Check the disk's free space and your rights, then run the same command again."
        )
        return _fail("workspace", without_secrets(f"{error}. {advice}"), 2, as_json)
    except Exception as error:
        note(without_secrets(traceback.format_exc()))
        message = without_secrets(f"{type(error).__name__}: {error}. This is a bug in Morphotex.")
        return _fail("internal", message, 1, as_json)
    if output == _INTERRUPTED:
        return _fail("interrupted", "Interrupted. The same command carries on from here.", output, as_json)
    if not isinstance(output, Output):
        return output or 0
    announce(output, as_json)
    return output.status


def _fail(kind: str, message: str, status: int, as_json: bool) -> int:
    note(f"Error: {message}")
    announce(Output({"error": {"kind": kind, "message": message}}), as_json)
    return status


def main() -> None:
    """The ``morphotex`` program."""
    # A file name that the terminal cannot spell must not end a finished job.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # BLAS would start a thread per core on import, only for `one_thread_each` to idle them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing the scientific stack makes a million lasting objects, which the collector would keep visiting.
    gc.set_threshold(200_000, 20, 100)
    # Python keeps frames in 16 KB chunks, and maps and frees one for each call across a chunk's end. Imports
    # can do that 20,000 times. A frame just over 256 KB gets a chunk of twice that, which holds all the rest.
    run.__code__ = run.__code__.replace(co_stacksize=2**15)
    try:
        status = run(sys.argv[1:])
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os._exit(0)
    if status == _INTERRUPTED:
        os._exit(status)  # An ordinary exit would wait for the threads that are still fitting.
    gc.freeze()
    sys.exit(status)
