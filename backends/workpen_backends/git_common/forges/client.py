"""What the three clients have in common.

Each is used through its `api` command. Their commands for requests depend on the checkout they run
in, take text on the command line, and cannot all tell one fork from another.
"""

import itertools
import json
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from workpen import CommandFailed, Result, failure, redact, run
from workpen_backends.git_common.forges.address import Address

Variables = Mapping[str, str | None]

_TIMEOUT = 60.0
_PLAIN_OUTPUT: Variables = {"CLICOLOR_FORCE": None, "DEBUG": None, "NO_COLOR": "1"}


class Repository(NamedTuple):
    id: int
    path: str
    """As the server spells it now. A remote may still have the name from before a move."""

    @property
    def owner(self) -> str:
        return self.path.rpartition("/")[0]


class Pull(NamedTuple):
    """A request, as the server has it."""

    url: str
    base: str
    branch: str
    source: int | None
    """The id of the repository that has `branch`; None if that is deleted."""
    target: int
    is_draft: bool
    is_open: bool


class NewPull(NamedTuple):
    target: Repository
    base: str
    source: Repository
    branch: str
    title: str
    body: str
    is_draft: bool


@dataclass(frozen=True)
class Client(ABC):
    """A client, with its login to one server."""

    program: ClassVar[str]
    quiet: ClassVar[Variables]
    """Turns off its prompts, update checks, telemetry and debugging output."""
    login_command: ClassVar[str]
    longest_body: ClassVar[int] = 1_000_000

    site: str
    folder: str = ""
    """What comes before a repository's path in the server's web URLs."""
    variables: Variables = field(default_factory=dict, compare=False)
    token: str = field(default="", compare=False, repr=False)
    """Only to keep it out of errors."""

    @classmethod
    @abstractmethod
    def logged_in(cls, address: Address) -> Self | None:
        """The login that serves `address`, if there is one. No server is asked."""

    @abstractmethod
    def repository(self, path_or_id: str | int) -> Repository: ...

    @abstractmethod
    def pull(self, path: str, number: int) -> Pull: ...

    @abstractmethod
    def open_pulls(self, target: Repository, source: Repository, branch: str) -> Iterator[Pull]:
        """At least those that come from this branch."""

    @abstractmethod
    def create(self, new: NewPull) -> Pull: ...

    def path_of(self, address: Address) -> str:
        return address.path.removeprefix(f"{self.folder}/") if address.site else address.path

    @classmethod
    def _run(
        cls,
        *args: str,
        variables: Variables,
        files: Mapping[str, str] | None = None,
        token: str = "",
    ) -> Result:
        """Run it beside `files` and in no checkout, where glab would contact the other remotes."""
        with tempfile.TemporaryDirectory(prefix="workpen-") as folder:
            for name, text in (files or {}).items():
                Path(folder, name).write_bytes(text.encode())
            return run(
                [cls.program, *args],
                cwd=Path(folder),
                env={**_PLAIN_OUTPUT, **cls.quiet, **variables, "GIT_DIR": os.devnull},
                ok=None,
                timeout=_TIMEOUT,
                secrets=[token],
            )

    def _api(self, endpoint: str, fields: Mapping[str, object] | None = None) -> Any:
        """GET, or POST `fields`, and return the server's JSON."""
        options, files = [], {}
        if fields:
            options = ["--method=POST", "--header=Content-Type: application/json", "--input=fields"]
            files = {"fields": json.dumps(fields)}
        result = self._run(
            "api", *options, endpoint, variables=self.variables, files=files, token=self.token
        )
        return self._answer(result)

    def _pages(self, endpoint: str) -> Iterator[Any]:
        """Up to an empty page, because a server may give fewer items a page than were asked for."""
        for page in itertools.count(1):
            if not (items := self._api(f"{endpoint}&page={page}")):
                return
            yield from items

    def _answer(self, result: Result) -> Any:
        try:
            answer = json.loads(result.stdout)
        except ValueError:
            answer = None
        if not result.status and isinstance(answer, dict | list):
            return answer
        details = [line for line in _messages(answer) if line not in result.stderr]
        said = redact("\n".join([result.stderr, *details]), [self.token]).strip()
        error = failure(self.program, result._replace(stderr=said or "the answer is not JSON"))
        if "HTTP 401" in said or "401 Unauthorized" in said:
            advice = f"Log in again: {self.login_command.format(site=self.site)}"
            raise CommandFailed(f"{error}\n{advice}", said)
        raise error


def with_prefix(prefix: str, title: str) -> str:
    return title if title.lower().startswith(prefix.lower()) else f"{prefix} {title}"


def _messages(answer: object) -> Iterator[str]:
    """The reasons in a server's refusal."""
    if isinstance(answer, str):
        yield answer
    elif isinstance(answer, list):
        for item in answer:
            yield from _messages(item)
    elif isinstance(answer, dict):
        if "field" in answer and "message" not in answer:
            yield f"{answer['field']}: {answer.get('code')}"
        for key in ("message", "errors", "error"):
            yield from _messages(answer.get(key))
