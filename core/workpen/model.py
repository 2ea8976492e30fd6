"""The plain values that pass between callers, the core and backends."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple


@dataclass
class BranchState:
    """What the core knows about a workspace's branch."""

    ours: bool = False
    """Whether workpen made the branch, and so may delete it."""
    reused: bool = False
    """Whether the branch existed before the workspace did."""
    is_chosen: bool = False
    """Whether the user named it, so that no other name will do."""
    keep: bool = False
    """Whether the removal under way leaves the branch."""
    tip: str | None = None
    """Where the branch stood when the workspace was last removed."""

    @property
    def stays(self) -> bool:
        """Whether the branch outlives the workspace. If so, commits on it are not work."""
        return self.keep or not self.ours


@dataclass(eq=False)
class Workspace:
    """One isolated working directory. Callers read it; a backend fills in its own fields."""

    name: str
    path: Path
    backend: str
    branch: str | None
    base: str
    env: dict[str, str] = field(repr=False)
    """What a process inside needs, on top of its own environment."""

    id: str = field(repr=False)
    """Never used twice. A branch or client that is named after it is provably ours."""
    source: Path = field(repr=False)
    """The main checkout."""
    home: Path = field(repr=False)
    """A private folder for the backend's files. It follows the workspace into the trash."""
    created: float = field(repr=False)
    ephemeral: bool = field(default=False, repr=False)
    requested: str = field(default="head", repr=False)
    """The base as it was asked for, before `resolve` fixed it."""
    sparse: Sequence[str] = field(default=(), repr=False)
    data: dict[str, Any] = field(default_factory=dict, repr=False)
    """The backend's own facts, as JSON values. Stored after each step."""
    fork: str = field(default="", repr=False)
    """The revision that its own work is counted from: the base, or where a reused branch began."""
    branch_state: BranchState = field(default_factory=BranchState, repr=False)
    task: str = field(default="", repr=False)
    """What it was made for, such as its line of a batch."""
    outcome: str = field(default="", repr=False)
    """What became of that task."""
    is_adopted: bool = field(default=False, repr=False)
    """Another tool has made it or moved it, and its place is not ours to write to."""
    is_new: bool = field(default=False, repr=False)
    """True on the result of a `create` that made the workspace, rather than reused it."""
    unlisted: Container[str] = field(default=(), repr=False)
    """The names in `env` that JSON leaves out, because they may hold the caller's secrets."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Workspace) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "path": str(self.path),
            "backend": self.backend,
            "branch": self.branch,
            "base": self.base,
            "env": {name: it for name, it in self.env.items() if name not in self.unlisted},
        }


Kind = Literal[
    "changed", "staged", "untracked", "included", "commit", "operation", "shelf", "lock", "unknown"
]

FILE_KINDS = frozenset({"changed", "staged", "untracked", "included"})
_UNCOMMITTED_KINDS = FILE_KINDS - {"included"}
_MERGED_KINDS = _UNCOMMITTED_KINDS | {"commit"}

_HEADINGS: dict[Kind, str] = {
    "changed": "changed files",
    "staged": "staged changes",
    "untracked": "untracked files",
    "included": "edited copies of included files",
    "commit": "commits found nowhere else",
    "operation": "operations in progress",
    "shelf": "shelves",
    "lock": "locks",
    "unknown": "could not be determined",
}


class Work(NamedTuple):
    """One thing that exists only in a workspace."""

    kind: Kind
    subject: str
    """For a file, its `/`-separated path in the workspace; otherwise a few words."""
    detail: str = ""
    """State that the file's content does not show, such as its properties. Only compared."""


class Process(NamedTuple):
    pid: int
    name: str

    def __str__(self) -> str:
        return f"{self.name} (pid {self.pid})"


class Lines(NamedTuple):
    added: int
    removed: int


@dataclass(frozen=True)
class Status:
    """What a workspace holds. The core adds who uses it, `missing`, and all from `behind` on."""

    work: Sequence[Work] = ()
    landed: bool = False
    """Something was made here, and it has reached the main checkout or the default branch."""
    users: Sequence[Process] = ()
    holder: Process | None = None
    """The one of them that has taken the workspace for itself. It comes first."""
    missing: bool = False
    """The folder was deleted or replaced, and not by workpen."""
    branch: str | None = None
    """The branch that it is on now, which an agent may have made."""
    other_branches: Sequence[str] = ()
    """Those on which it has committed before, and which are not merged."""
    unmerged: int = 0
    """How many of its commits have not landed, whether or not they are safe elsewhere."""
    published: bool = False
    """The server has all that was committed or shelved here, and it has not landed."""
    behind: int | None = None
    """How many revisions of the main checkout it lacks, if that is known."""
    conflicts: Sequence[str] = ()
    """The files for which a merge would be refused."""
    lines: Lines | None = None
    """What its diff adds and removes, if that was asked for and could be counted."""
    active: float = field(default=0.0, compare=False)
    """When a file of its work was last written, or workpen last changed it."""
    request: str | None = None
    """The URL of its pull request, or `#12` if only the number is known."""
    can_merge: bool = True
    """Whether its backend has `merge`, and there is a main checkout to merge into."""
    needs_message: bool = True
    """Whether a merge would ask for a message, if there are uncommitted files."""

    @classmethod
    def unknown(cls, why: str) -> "Status":
        return cls([Work("unknown", " ".join(why.split("\n")))])

    @property
    def holds_work(self) -> bool:
        return bool(self.work)

    @property
    def in_use(self) -> bool:
        return bool(self.users)

    @property
    def is_unmerged(self) -> bool:
        """Whether something was committed or published here, and has not landed."""
        return bool(self.published or self.unmerged or self.other_branches) and not self.landed

    @property
    def state(self) -> str:
        """In a word or two, for `list`."""
        states = {
            "in use": self.in_use,
            "has work": self.holds_work,
            "landed": self.landed,
            "published": self.published,
            "committed": self.unmerged or self.other_branches,
        }
        return next((state for state, holds in states.items() if holds), "disposable")

    @property
    def distinct_work(self) -> list[Work]:
        """The VCS may report an edited included file too, as untracked or changed."""
        included = {work.subject for work in self.work if work.kind == "included"}
        return [
            it
            for it in self.work
            if it.kind not in _UNCOMMITTED_KINDS or it.subject not in included
        ]

    @property
    def reasons(self) -> list[str]:
        """One line for each kind of work."""
        distinct = self.distinct_work
        return [
            f"{heading}: {summary(subjects)}"
            for kind, heading in _HEADINGS.items()
            if (subjects := [work.subject for work in distinct if work.kind == kind])
        ]

    @property
    def obstacles(self) -> list[str]:
        """Those `reasons` that keep the work from being merged or published."""
        return Status([work for work in self.work if work.kind in ("operation", "unknown")]).reasons

    def next_steps(self, name: str) -> str:
        """What the user can do about the work. `name` is quoted for the shell."""
        kinds, steps = {work.kind for work in self.distinct_work}, []
        if self.can_merge and kinds & _MERGED_KINDS and not (self.missing or self.obstacles):
            option = "-m MESSAGE " * bool(self.needs_message and kinds & _UNCOMMITTED_KINDS)
            steps.append(
                f"To see what keeps it from merging, run: workpen merge --dry-run {name}"
                if self.conflicts
                else f"To bring it into the main checkout, run: workpen merge {option}{name}"
            )
        if "included" in kinds:
            steps.append("Included files never land. To keep those edits, copy them by hand")
        return "\n".join([*steps, f"To move it to the trash, run: workpen remove --force {name}"])

    def as_json(self) -> dict[str, Any]:
        return {
            "holds_work": self.holds_work,
            "reasons": self.reasons,
            "work": [{"kind": work.kind, "subject": work.subject} for work in self.distinct_work],
            "landed": self.landed,
            "in_use": self.in_use,
            "users": [user._asdict() for user in self.users],
            "holder": self.holder and self.holder._asdict(),
            "missing": self.missing,
            "state": self.state,
            "branch": self.branch,
            "other_branches": list(self.other_branches),
            "unmerged": self.unmerged,
            "published": self.published,
            "behind": self.behind,
            "conflicts": list(self.conflicts),
            "lines": self.lines and self.lines._asdict(),
            "active": self.active,
            "request": self.request,
        }


class Trashed(NamedTuple):
    """A removed workspace. `restore` takes its name, or to pick an older namesake, its id."""

    name: str
    id: str
    removed: float
    expires: float
    reasons: Sequence[str]
    """The work that it held."""
    files: Path
    caches_expire: float
    """From when a full trash may empty its `node_modules`, venvs and tagged cache folders."""
    size: int | None
    """Bytes on disk, once the background has measured them."""

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"files": str(self.files)}


class DiskUsage(NamedTuple):
    """Bytes that one repository's workspaces, spares and trash take."""

    workspaces: int
    spares: int
    trash: int


class Standing(NamedTuple):
    """Where a checkout is, in the words of its VCS."""

    revision: str | None = None
    branch: str | None = None
    target: str | None = None
    """The branch that the main checkout is on."""


EditState = Literal["modified", "added", "deleted", "untracked"]


class Edit(NamedTuple):
    """A file that differs from the revision that is checked out."""

    path: str
    state: EditState
    patch: bytes = b""


class Damage(NamedTuple):
    """A file of the VCS's that is empty or missing, and how to mend it without losing work."""

    file: Path
    mend: Callable[[], object]


class Progress(NamedTuple):
    """How far an operation has come. `total` is None where it cannot be counted."""

    stage: str
    done: int = 0
    total: int | None = None


def summary(items: Sequence[str], most: int = 5) -> str:
    """One line, even if a file's name has a line break in it."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]).replace("\n", "\\n") + more


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def format_size(size: int) -> str:
    unit, length = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("KB", 1e3)
    return f"{size / length:.1f} {unit}"
