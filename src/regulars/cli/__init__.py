"""The `regulars` command: thin over the API. A command's module loads only when it is run."""

import errno
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from regulars.cli.commands import COMMANDS
from regulars.core.errors import InputError
from regulars.core.process import take_over

if TYPE_CHECKING:
    from cyclopts import App

PURPOSE = "Know your customers from an order export."
_FULL_DISK = (
    *map(os.strerror, (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)),
    "not enough space",  # Windows' wording
    "No usable temporary directory",
)


def overview() -> str:
    """The top-level help. It needs no parser, whose import would be most of the wait."""
    commands = "\n".join(f"  {name:<17}{one.summary}" for name, one in COMMANDS.items() if " " not in name)
    return (
        f"Usage: regulars COMMAND\n\n{PURPOSE}\n\n{commands}\n\nSee `regulars COMMAND --help`, or `regulars --version`."
    )


def make_app(only: str | None = None) -> "App":
    """The command tree. If `only` names a command, the others' requests are not loaded."""
    from cyclopts import App, Parameter

    from regulars.cli.flags import command

    app = App(
        name="regulars",
        help=PURPOSE,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for place, (path, entry) in enumerate(COMMANDS.items()):
        group, _, name = path.rpartition(" ")
        if only in COMMANDS and only != (group or name):
            continue
        parent = app[group] if group else app
        if entry.request:
            parent.command(command(entry), name=name, help=entry.summary, sort_key=place)
        elif name == "completion":
            app.command(completion, help=entry.summary)
        else:
            app.command(App(name=name, help=entry.summary))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A mistake in input or usage gives a message and exit code 2."""
    if arguments is None:
        take_over()
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stopped job still removes its shards
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments in ([], ["--help"], ["-h"]):
        print(overview())
        return 0
    from cyclopts import CycloptsError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows code page cannot spell every product
    log = logging.getLogger("regulars")
    log.addHandler(notices := logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        make_app(arguments[0])(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        return _refuse(f"{error} See --help.")
    except InputError as error:
        return _refuse(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:  # each library wraps a full disk in an error of its own
        if full := next((sign for sign in _FULL_DISK if sign in str(error)), None):
            return _refuse(
                f"A file could not be written: {full}. Free some space, or point TMPDIR and --out at a larger disk."
            )
        if not isinstance(error, OSError):
            raise
        return _refuse(f"{error}. Check the path and try again.")
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(notices)
    return 0


def _refuse(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 2


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print the script that completes commands and flags, as in: source <(regulars completion bash)"""
    print(script := make_app().generate_completion(shell=shell))
    if shell == "zsh":  # the script only defines its function, as it expects to be installed rather than sourced
        function = next(line for line in script.splitlines() if line.endswith("() {")).removesuffix("() {")
        print(f"compdef {function} regulars")
