"""The `regulars` command: thin over the API. A command's module loads only when it is run."""

import atexit
import errno
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from regulars.core.errors import InputError

if TYPE_CHECKING:
    from cyclopts import App

PURPOSE = "Know your customers from an order export."
COMMANDS = {
    "demo": ("demo:demo", "Simulate a pizza chain and build it."),
    "inspect": ("orders.InspectRequest inspect", "Show how an export is read, from gross to net."),
    "build": ("orders.BuildRequest build", "From orders to segments, forecasts, offers and a report."),
    "recommend": ("recommend:recommend", "What to offer a customer or a cart."),
    "repeat": ("repeat:repeat", "Which new buyers will come back."),
    "uplift": ("uplift:app", "Learn from a past campaign whom to mail."),
    "compare": ("compare:compare", "Analyse an A/B test."),
    "power": ("compare:power", "How many people a test needs."),
    "campaign": ("campaign:app", "Plan a mailing with a holdout, then measure it."),
    "serve": ("serve:serve", "Serve offers over HTTP, with a kiosk and live tests."),
    "erase": ("erase:erase", "Remove a customer for good."),
    "write-customers": ("database:write_customers", "Write the customer table to PostgreSQL or SQLite."),
    "completion": ("completion:completion", "Print the script that completes commands in your shell."),
}


def overview() -> str:
    """The top-level help. It needs no parser, whose import would be most of the wait."""
    commands = "\n".join(f"  {name:<17}{summary}" for name, (_, summary) in COMMANDS.items())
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
    for name, (target, summary) in COMMANDS.items():
        if ":" in target:
            app.command(f"regulars.cli.{target}", name=name, help=summary)
        elif only == name or only not in COMMANDS:
            app.command(command(*target.split()), name=name, help=summary)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A mistake in input or usage gives a message and exit code 2."""
    if arguments is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stopped job still removes its shards
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments in ([], ["--help"], ["-h"]):
        print(overview())
        return 0
    from cyclopts import CycloptsError

    atexit.register(gc.freeze)  # or the last collection walks all of Numba and Polars, for nothing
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
    except OSError as error:
        signs = os.strerror(errno.ENOSPC), os.strerror(errno.EFBIG), "not enough space"  # the last is Windows' wording
        full = any(sign in str(error) for sign in signs)
        remedy = (
            "Free some space, or point TMPDIR and --out at a larger disk" if full else "Check the path and try again"
        )
        return _refuse(f"{error}. {remedy}.")
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(notices)
    return 0


def _refuse(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 2
