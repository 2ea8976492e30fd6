"""Every error that workpen raises, with its exit status, and the logger for its notices."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from workpen.model import Status, summary

log = logging.getLogger("workpen")
log.addHandler(logging.NullHandler())


class WorkpenError(Exception):
    """An operation failed. The message says what happened and what to do next."""

    exit_status = 1


class UsageError(WorkpenError):
    """An argument makes no sense: a name, a base, a folder in no repository."""

    exit_status = 2


class ConfigError(UsageError):
    """A setting is unknown, malformed or not allowed where it stands."""


class Untrusted(ConfigError):
    """The repository's own file asks for something that the user has not approved."""


class BackendUnavailable(WorkpenError):
    """A backend, or a program or library that it needs, is not installed."""


class Unsupported(WorkpenError):
    """The backend lacks this ability."""


class NotFound(WorkpenError):
    """There is no such workspace."""


class NameTaken(WorkpenError):
    """The name, its folder or its branch is already there."""


class DamagedRecord(WorkpenError):
    """A record cannot be read, so nothing that it describes is touched."""


class Unreachable(WorkpenError):
    """A server refused the connection or stopped answering. Bad credentials are not this."""


class Cancelled(WorkpenError):
    """The caller no longer wants the result."""


class CommandFailed(WorkpenError):
    """A program exited with a failure status."""

    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr


class TimedOut(CommandFailed):
    """A program passed its deadline, or made no progress, and was stopped."""


class CheckFailed(CommandFailed):
    """The `check` command failed. `output` is all that it wrote."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message, output)
        self.output = output


class Refused(WorkpenError):
    """Nothing was done, in order to protect work."""

    exit_status = 3


class WouldLoseWork(Refused):
    """The workspace holds work, or may; `status` lists it."""

    def __init__(self, message: str, status: Status | None = None) -> None:
        super().__init__(message)
        self.status = status


class InUse(Refused):
    """A live process owns the workspace or works inside it."""


class Conflict(Refused):
    """A merge or a sync would conflict, or touch uncommitted edits, in `files`."""

    def __init__(
        self, message: str, files: Iterable[str] = (), advice: str = "", into: str | None = None
    ) -> None:
        self.files, self.into = sorted(set(files)), into
        listing = f": {summary(self.files, 20)}" if self.files else ""
        super().__init__(f"{message}{listing}\n{advice}".rstrip("\n"))


@contextmanager
def os_errors() -> Iterator[None]:
    """Turn a full disk, a missing permission, a lack of memory and such into a `WorkpenError`."""
    try:
        yield
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        raise WorkpenError(f"{error.strerror or error}{where}") from error
    except MemoryError:
        raise WorkpenError("out of memory; a file may be too large for this command") from None
    except UnicodeEncodeError as error:
        advice = "use a UTF-8 locale, such as LC_ALL=C.UTF-8"
        raise WorkpenError(f"{error.object!a} does not fit the locale; {advice}") from error


@contextmanager
def warning_on_failure(consequence: str) -> Iterator[None]:
    """For one item of many, or a clean-up: log the failure and go on."""
    try:
        yield
    except Cancelled:
        raise
    except (WorkpenError, OSError) as error:
        log.warning("%s: %s", consequence, error)
