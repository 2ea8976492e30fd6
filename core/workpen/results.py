"""What the commands that deliver work return. Each is the sentence that says what was done."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, Self, TypeVar

from workpen.errors import Cancelled, CheckFailed, Conflict, WorkpenError
from workpen.model import Workspace

R = TypeVar("R")


@dataclass(frozen=True, eq=False, repr=False)
class _Sentence(str):
    message: str
    name: str

    def __new__(cls, message: str, *_facts: object, **_named_facts: object) -> Self:
        return super().__new__(cls, message)

    def as_json(self) -> dict[str, Any]:
        return {it.name: getattr(self, it.name) for it in fields(self) if it.name != "error"}


@dataclass(frozen=True, eq=False, repr=False)
class Merged(_Sentence):
    outcome: Literal["merged", "nothing", "conflict", "failed"]
    into: str | None = None
    revision: str | None = None
    files: Sequence[str] = ()
    """Those that changed in the target, or those that conflict."""
    others: Sequence[str] = ()
    """The commits that came along, and are not the workspace's own."""
    output: str = ""
    """What `check` wrote."""
    error: WorkpenError | None = None
    """Why it was not removed, or from `merge_each`, not merged."""

    @classmethod
    def failure(cls, name: str, error: WorkpenError) -> "Merged":
        if isinstance(error, Conflict):
            return cls(str(error), name, "conflict", files=error.files, error=error)
        output = error.output if isinstance(error, CheckFailed) else ""
        return cls(str(error), name, "failed", output=output, error=error)


@dataclass(frozen=True, eq=False, repr=False)
class Synced(_Sentence):
    outcome: Literal["synced", "nothing", "conflict", "failed"]
    onto: str | None = None
    revision: str | None = None
    files: Sequence[str] = ()
    """Those that changed in the workspace, or those that conflict."""
    error: WorkpenError | None = None
    """From `sync_each`: why it was not synced."""

    @classmethod
    def failure(cls, name: str, error: WorkpenError) -> "Synced":
        if isinstance(error, Conflict):
            return cls(str(error), name, "conflict", files=error.files, error=error)
        return cls(str(error), name, "failed", error=error)


@dataclass(frozen=True, eq=False, repr=False)
class Published(_Sentence):
    branch: str | None
    revision: str | None
    url: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Checked(_Sentence):
    passed: bool
    output: str


class Clash(NamedTuple):
    """A workspace would conflict with `other`, or if that is None, with the main checkout."""

    name: str
    other: str | None
    files: Sequence[str]

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "with": self.other, "files": self.files}


def each(
    workspaces: Iterable[Workspace | str],
    act: Callable[[Workspace | str], R],
    failure: Callable[[str, WorkpenError], R],
    report: Callable[[R], None] | None,
) -> list[R]:
    """Act on one after another, and turn each error into a result."""
    results = []
    for workspace in workspaces:
        try:
            results.append(act(workspace))
        except Cancelled:
            raise
        except WorkpenError as error:
            name = workspace if isinstance(workspace, str) else workspace.name
            results.append(failure(name, error))
        if report:
            report(results[-1])
    return results
