"""The `workpen` command."""

import io
import signal
import sys
from contextlib import suppress

import click

from workpen.cli import lifecycle  # noqa: F401  (it adds its commands)
from workpen.cli.group import cli
from workpen.cli.output import NoticeHandler, plain, say
from workpen.errors import WorkpenError, log, os_errors


def execute() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    log.addHandler(NoticeHandler())
    # As Ctrl-C does, these unwind the stack, and so undo the step that is under way.
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with os_errors():
            return int(cli.main(prog_name="workpen", standalone_mode=False) or 0)
    except SystemExit as request:
        return int(request.code or 0)
    except click.ClickException as error:
        error.show(text := io.StringIO())
        click.echo(plain(text.getvalue()), err=True, nl=False)
        return error.exit_code
    except click.Abort:
        return 128 + signal.SIGINT
    except WorkpenError as error:
        say(str(error))
        return error.exit_status
