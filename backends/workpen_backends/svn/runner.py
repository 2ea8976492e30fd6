"""Running svn: no prompt, no password in the arguments, and errors sorted by their cause."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workpen import (
    CommandFailed,
    Context,
    Result,
    ServerErrors,
    WorkpenError,
    batches,
    platform,
    run,
)
from workpen_backends.svn import password

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# In any other encoding svn gives up at the first name that is not ASCII.
LOCALE = {"LC_ALL": platform.UTF8_LOCALE}

IGNORES = (
    "*.o *.lo *.la *.al .libs *.so *.so.[0-9]* *.a *.pyc *.pyo __pycache__"
    " *.rej *~ #*# .#* .*.swp .DS_Store [Tt]humbs.db"
)
"""Subversion's stock patterns. The user's own must not hide work from us."""

CHECKED_TIMEOUT = 10001
"""A busy timeout, 1 ms above svn's own, by which `guard` knows our commands and the wrapper's."""

_SETTINGS = (
    f"--config-option=config:working-copy:busy-timeout={CHECKED_TIMEOUT}",
    f"--config-option=config:miscellany:global-ignores={IGNORES}",
    "--config-option=config:miscellany:use-commit-times=no",
)

_ERRORS = ServerErrors(
    unreachable=r"\b[EW](000(032|10[0-4]|11[0-3]|05[0-4]|06[0145])"  # errno on Linux and macOS
    r"|67000\d|070014|12010[4-8]|175012|180001|210002)\b",
    denied=r"\b[EW](170001|215004|175013|120190|120191)\b|Permission denied \("
    r"|End of file while reading from terminal",
    login_advice="The server refused the credentials, or got none. Log in once with"
    " `svn info -r HEAD`, or set WORKPEN_SVN_USERNAME and WORKPEN_SVN_PASSWORD",
)
_ABSENT = re.compile(r"\b[EW](160006|160013|170000|195012)\b")


class Svn:
    """svn in `folder`, which relative targets start from."""

    def __init__(self, folder: Path, context: Context, repository: Callable[[], str]) -> None:
        """`repository` returns the URL that the password is for."""
        self.folder = folder
        self._context = context
        self._repository = repository

    def at(self, folder: Path) -> "Svn":
        return Svn(folder, self._context, self._repository)

    def __call__(
        self, command: str, *args: str | Path, may_ask: bool = False, **options: Any
    ) -> Result:
        mode = password.ASK if may_ask else ["--non-interactive"]
        argv = ["svn", command, *mode, *_SETTINGS, *args]
        env = LOCALE | {"LANGUAGE": "", "SSH_ASKPASS_REQUIRE": "never"}
        label, shown = f"svn {command}", ["svn", command, *args]
        return run(argv, cwd=self.folder, env=env, label=label, shown=shown, **options)

    def each(self, command: str, *args: str | Path, paths: Iterable[str]) -> None:
        """Change any number of paths. A call is left to finish, or it would leave a lock."""
        for batch in batches(map(target, paths)):
            self(command, *args, *batch, finish=True)

    def online(self, command: str, *args: str | Path, patient: bool = False) -> Result:
        """Talk to the server. `patient` is for a commit, whose hooks may run long in silence."""
        username, secret = self._context.options["username"], self._context.options["password"]
        login = [f"--username={username}"] if username else []
        stall = None if patient else self._context.timeout
        options: dict[str, Any] = {"secrets": [secret], "stall": stall}
        with _ERRORS.explained():
            if not secret:
                return self(command, *login, *args, **options)
            login.append("--no-auth-cache")
            if not password.may_leave(self._repository(), command, args):
                login.append("--password-from-stdin")
                return self(command, *login, *args, input=f"{secret}\n".encode(), **options)
            with password.answering(self._repository(), secret) as (stdin, answer):
                options |= {"may_ask": True, "input": stdin, "watch": answer}
                return self(command, *login, *args, **options)

    def merge(self, *sources: str) -> bool:
        """Merge into the top. False if svn has stopped at a conflict, with revisions to go."""
        try:
            self.online("merge", "--accept=postpone", "--allow-mixed-revisions", *sources, ".")
        except CommandFailed as error:
            if "E155015" not in error.stderr:
                raise
            return False
        return True

    def ask(self, command: str, *args: str) -> "Element | None":
        """The server's answer, or None if it has no such path or revision."""
        try:
            return parse(self.online(command, "--xml", *args))
        except CommandFailed as error:
            if _ABSENT.search(error.stderr):
                return None
            raise


def parse(result: Result) -> "Element":
    from xml.etree import ElementTree

    try:
        return ElementTree.fromstring(result.stdout)
    except ElementTree.ParseError as error:
        raise WorkpenError(f"svn's output cannot be read: {error}") from error


def target(path: str) -> str:
    """Spell a path so that svn takes no part of it for an option, a URL or a peg revision."""
    return f"./{path}@" if path else "."
