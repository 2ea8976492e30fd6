"""The one way to talk to a server: a deadline, no prompt, and no warning overlooked."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from workpen import Cancelled, CommandFailed, ConfigError, checkpoint, traced
from workpen_backends.p4 import encoding, errors, settings
from workpen_backends.p4.errors import Message
from workpen_backends.p4.timeouts import Timeouts, waiting

Row = dict[str, Any]
"""One record of tagged output, or a form."""

_READ_BY_THREADS = ("P4CHARSET", "P4CLIENTPATH", "P4TRUST")


class Connection:
    """Has the settings that `p4` has in `folder`, and connects at the first command."""

    def __init__(self, folder: Path, timeouts: Timeouts, *, port: str = "", user: str = "") -> None:
        import P4

        self._module = P4
        self._timeouts = timeouts
        self.notes: list[str] = []
        """What the server said of the last command. It reports many refusals only as notes."""
        try:
            self._p4 = P4.P4(cwd=str(folder), prog="workpen", exception_level=1, encoding="raw")
            self.port: str = port or self.setting("P4PORT")
            # The second is where `p4` notes what it has found out about a server.
            noted = f"P4_{self.port.replace('=', '@')}_CHARSET"
            self._charset = self.setting("P4CHARSET") or self.setting(noted)
            # Left alone, P4Python takes it from the process's own directory, whatever `cwd` is.
            self._p4.charset = self._charset or "none"
        except P4.P4Exception as error:
            raise ConfigError(f"the Perforce settings in {folder} are wrong: {error}") from error
        self.user: str = user or self._p4.user
        self.host: str = self._p4.host
        self.folder = folder

    def setting(self, name: str) -> str:
        return str(self._p4.env(name) or "")

    @property
    def main_client(self) -> str:
        """The client that the user's settings name, if any: never the host name by default."""
        name = self.setting("P4CLIENT")
        is_ours = name.startswith(settings.CLIENT_PREFIX)
        return os.environ.get(settings.MAIN_CLIENT, name) if is_ours else name

    @property
    def ignore_files(self) -> str:
        return str(self._p4.ignore_file or "")

    @property
    def allows_threads(self) -> bool:
        """Whether a parallel transfer would do as this connection does.

        Its threads make connections of their own. Those read their settings in the process's
        directory, and write the files of the type `unicode` as UTF-8.
        """
        theirs = self._module.P4()
        if any((theirs.env(name) or "") != self.setting(name) for name in _READ_BY_THREADS):
            return False
        if self._charset == "auto":
            return encoding.auto_means_utf8()
        return self._charset in ("", "none", "utf8")

    def is_ignored(self, path: Path) -> bool:
        try:
            return bool(self._p4.is_ignored(str(path)))
        except UnicodeError:
            return False

    def run(
        self,
        client: str,
        *argv: str,
        form: Mapping[str, Any] | None = None,
        each: Callable[[], None] | None = None,
    ) -> list[Row]:
        """Return the tagged output, or with `each`, call that for every record instead.

        Only such long commands can be cancelled, so that an undo always runs to its end.
        """
        self._require_utf8(argv, form or {})
        p4 = self._p4
        p4.client = client
        is_first = not p4.connected()
        if is_first:
            self._connect()
        if form is not None:
            p4.input = form
        output, raised = [], None
        handler = {"handler": self._handler(each)} if each else {}
        try:
            with traced(["p4", *argv]), waiting(p4, self._timeouts.of(argv, is_first)):
                output = p4.run(*map(os.fsencode, argv), **handler)
        except self._module.P4Exception as error:
            raised = error
        if each:
            checkpoint()
        messages = [Message(m.msgid, m.severity, m.generic, str(m).strip()) for m in p4.messages]
        self.notes = [message.text for message in messages]
        if not self._charset and any(it.id == errors.NEEDS_CHARSET for it in messages):
            self.close()
            p4.charset = self._charset = "auto"  # as `p4` chooses when it meets such a server
            return self.run(client, *argv, form=form, each=each)
        if trouble := [message for message in messages if message.is_trouble]:
            raise errors.explain(argv[0], trouble, self.port, self.user, client)
        if raised and not messages:
            raise CommandFailed(f"p4 {argv[0]} failed: {raised}") from raised
        if not p4.connected():  # so the answer may be cut short
            raise errors.unreachable("the connection was lost", self.port, self.user)
        return [encoding.decoded(row) for row in output if isinstance(row, dict)]

    def close(self) -> None:
        with suppress(self._module.P4Exception):
            if self._p4.connected():
                self._p4.disconnect()

    def _require_utf8(self, argv: Sequence[str], form: Mapping[str, Any]) -> None:
        names = () if self._charset in ("", "none") else argv
        for text in (*names, *encoding.lines(*form.values())):
            if not encoding.is_utf8(text):
                raise CommandFailed(
                    f"p4 {argv[0]} cannot take {os.fsencode(text)!r}, which is not UTF-8; rename it"
                )

    def _connect(self) -> None:
        if not self.port:
            raise ConfigError(f"P4PORT is not set in {self.folder}; run: p4 set P4PORT=HOST:1666")
        # Such a port is a command line, and a P4CONFIG file can come with a cloned repository.
        if self.port.lower().startswith(("rsh:", "jsh:")) and self.port != os.getenv("P4PORT"):
            raise ConfigError(
                f"P4PORT in {self.folder} would run a program: {self.port}\n"
                "To allow that, export the same P4PORT in your environment"
            )
        if self._p4.port != self.port:
            self._p4.port = self.port
        self._p4.user = self.user
        try:
            with waiting(self._p4, self._timeouts.of((), is_first=True)):
                self._p4.connect()
        except self._module.P4Exception as error:
            said = " ".join(str(error.value).removeprefix("[P4.connect()]").split())
            raise errors.unreachable(said, self.port, self.user) from error

    def _handler(self, each: Callable[[], None]) -> object:
        handler = self._module.OutputHandler()

        def on_record(_row: Row) -> int:
            try:
                checkpoint()
            except Cancelled:  # raised again once P4Python has ended the command
                return int(handler.HANDLED | handler.CANCEL)
            each()
            return int(handler.HANDLED)

        handler.outputStat = on_record
        return handler
