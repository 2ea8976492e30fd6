"""How far a workspace is behind the user's client, and which revisions would bring it level."""

from collections.abc import Callable, Mapping

from workpen import Cone, Workspace, ancestors
from workpen_backends.p4 import settings
from workpen_backends.p4.client import DELETIONS, Client, Revision
from workpen_backends.p4.create import selection
from workpen_backends.p4.repository import stored

Revisions = Mapping[str, Revision]


def count_behind(main: Client, workspace: Workspace, have: Revisions) -> int:
    """A change that only deletes files is on no have list, so those are looked for apart."""
    first, patterns = level(workspace, have) + 1, selection(main, workspace.sparse)
    queries = (
        [f"{pattern}@{first},#have" for pattern in patterns],
        ["-c", main.name, *(f"{pattern}@{first},#head" for pattern in patterns)],
    )
    rows = (row for query in queries for row in main.run("changes", "-s", "submitted", *query))
    changes, theirs = {row["change"] for row in rows}, main.have()
    newest = _main_level(main, theirs, have)  # it lacks a newer file without any deletion
    lacking = [it.depot_file for at, it in have.items() if at not in theirs and it.change <= newest]
    for row in main.run_on(lacking, "fstat"):
        if row.get("headAction") in DELETIONS and int(row["headChange"]) >= first:
            changes.add(row["headChange"])
    return len(changes)


def level(workspace: Workspace, have: Revisions) -> int:
    """The newest change that it has."""
    return max(_newest(have), int(workspace.base) if workspace.base.isdecimal() else 0)


def following(main: Client, workspace: Workspace, have: Revisions) -> tuple[Revisions, int]:
    """Each file at the newer of the two clients' revisions, and the newest change in either."""
    theirs = main.have()
    own_level = level(workspace, have)
    main_level = _main_level(main, theirs, have)
    wanted, is_chosen = dict(have), selector(workspace, have)
    for path, revision in theirs.items():
        if is_chosen(path) and (path not in have or revision.change > have[path].change):
            wanted[path] = revision
    # A file that one client lacks is newer than that client, or the client has its deletion.
    doubtful = {
        it.depot_file: path
        for path, it in wanted.items()
        if (path not in theirs and it.change <= main_level)
        or (path not in have and it.change <= own_level)
    }
    for row in main.run_on(sorted(doubtful), "fstat"):
        if row.get("headAction") in DELETIONS:
            del wanted[doubtful[row["depotFile"]]]
    return wanted, max(own_level, main_level)


def selector(workspace: Workspace, have: Revisions) -> Callable[[str], bool]:
    """Whether a workspace takes a file. A new settings file could lead `p4` to another client."""
    whole, above = map(set, Cone.of(workspace.sparse))

    def is_chosen(path: str) -> bool:
        if path in have:
            return True
        if settings.is_settings_file(path, stored(workspace)["config"]):
            return False
        folders = ancestors(path)
        return not workspace.sparse or folders[0] in above or not whole.isdisjoint(folders)

    return is_chosen


def _main_level(main: Client, theirs: Revisions, have: Revisions) -> int:
    """The newest change that the user's client has.

    Files that were added and deleted again leave no trace on its have list. If that is what became
    of all that is newer in the workspace, the client has the files of the last such deletion.
    """
    known = max(_newest(theirs), main.latest_submit(since=_newest(theirs)))
    reached, files = known, have
    while newer := {path: it.depot_file for path, it in files.items() if it.change > known}:
        rows = main.run_on(newer.values(), "fstat") if theirs.keys().isdisjoint(newer) else []
        deletions = [int(row["headChange"]) for row in rows if row.get("headAction") in DELETIONS]
        if len(deletions) < len(newer):
            return known
        reached = max(deletions)
        files = main.files_at(str(reached))
    return reached if theirs.keys() <= files.keys() else known


def _newest(have: Revisions) -> int:
    return max((revision.change for revision in have.values()), default=0)
