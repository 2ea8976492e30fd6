"""The main checkout, and what we store about each workspace."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, cast

from workpen import WorkpenError, Workspace, read_json, traced, write_json
from workpen_backends.svn import SubversionBackend
from workpen_backends.svn.position import Position
from workpen_backends.svn.runner import LOCALE, Svn

ID_FILE = ".svn/workpen-id"
START_FILE = "start.json"


class Stored(TypedDict, total=False):
    origin: str
    """The URL that the workspace started from."""
    branch: str
    """The URL of its branch."""
    parent: str
    """The URL that the branch is to be merged into."""
    renamed: int
    """The revision in which a restore gave the branch its URL. Its tip may be older."""
    created: int
    """The revision that made the branch. It is set once the workspace is on the branch."""
    applied: list[str]
    """The commits that `merge` has taken to a target, where they may still be uncommitted."""
    targets: list[str]
    """The ids of the workspaces that it was merged into."""
    position: Any
    """For a spare, its `Position`."""


def stored(workspace: Workspace) -> Stored:
    return cast(Stored, workspace.data)


def own_branch(workspace: Workspace) -> str | None:
    """The URL of the workspace's branch. One that an interrupted publish began does not count."""
    data = stored(workspace)
    return data["branch"] if "created" in data else None


def started_at(workspace: Workspace) -> Position | None:
    """Where `create`, or else the last `sync`, left a workspace that has no branch."""
    noted = read_json(workspace.home / START_FILE, None)
    return Position.from_json(noted) if noted else None


class Origin(NamedTuple):
    """What the main checkout is a checkout of."""

    url: str
    repository: str


class SvnRepository(SubversionBackend):
    """What all the backend's jobs have in common."""

    @cached_property
    def svn(self) -> Svn:
        return Svn(self.context.source, self.context, lambda: self.origin.repository)

    def targets(self, workspace: Workspace) -> list[Path]:
        """The checkouts that the workspace's work may have been merged into."""
        ids = stored(workspace).get("targets")
        others = [it.path for it in self.context.live() if it.id in ids] if ids else []
        return [self.context.source, *(path for path in others if path.is_dir())]

    @cached_property
    def origin(self) -> Origin:
        """Read anew only when the working copy has changed, which saves a create one process."""
        source, cache = self.context.source, self.context.state / "origin.json"
        info = (source / ".svn/wc.db").stat()
        signature = [info.st_ino, info.st_size, info.st_ctime_ns]
        seen, *origin = read_json(cache, [None])
        if seen != signature:
            origin = list(self._read_origin())
            if cache.parent.exists():  # a command that only reads makes no state folder
                write_json(cache, [signature, *origin])
        return Origin(*origin)

    def _read_origin(self) -> Origin:
        from xml.etree.ElementTree import ParseError

        from svn.exception import SvnException
        from svn.local import LocalClient

        source = self.context.source
        try:
            with traced(["svn", "info", source]):
                # The package does not escape an `@` in the path. A closing `@` does that.
                info = LocalClient(str(source), env=LOCALE).info(rel_path=".@")
        except (SvnException, ParseError) as error:
            why = str(error).strip().rpartition("\n")[2]
            raise WorkpenError(f"svn cannot read the working copy {source}: {why}") from error
        return Origin(info["url"], info["repository_root"])
