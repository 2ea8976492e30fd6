"""Refusing an agent's `svn commit`, unless it goes to the workspace's own branch.

Subversion has no hooks on the client, so this takes two parts. `wrapper.sh` sees every commit, but
only where the workspace's `env` is used. Triggers in `wc.db` need no environment. They stop a
commit of the whole working copy, and any commit that sends a file's new content.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workpen import Workspace, write_atomically
from workpen_backends.svn import database
from workpen_backends.svn.repository import own_branch
from workpen_backends.svn.runner import CHECKED_TIMEOUT

if TYPE_CHECKING:
    from sqlite3 import Connection

_WRAPPER = "bin/svn"
_RULE_FILE = ".svn/workpen-commits"
"""For the wrapper: a line with the URL that takes commits, if one does, then the refusal."""

_COMMIT_TRIGGERS = ("lock", "unlock", "content", "insert", "update")
_OFF_BRANCH = """NOT EXISTS (
    SELECT 1 FROM nodes WHERE wc_id IN (SELECT id FROM wcroot)
    AND local_relpath = '' AND op_depth = 0 AND repos_path = {branch}
)"""
# A commit stops at any conflict, and names its path. So while a command has the top folder locked,
# there is a conflict on a path whose name is our refusal. The path is marked as not present and
# the conflict is empty, so the other commands that take the lock have nothing to do about it.
# `svn status` takes no lock, and does not see it.
_ON_LOCK = """
    CREATE TRIGGER workpen_lock AFTER INSERT ON wc_lock
    WHEN NEW.local_dir_relpath = '' AND {off_branch} BEGIN
        INSERT OR IGNORE INTO nodes (
            wc_id, local_relpath, op_depth, parent_relpath, repos_id, repos_path, revision,
            presence, kind
        ) SELECT wc_id, {name}, 0, '', repos_id, ltrim(repos_path || '/' || {name}, '/'), revision,
            'not-present', 'file'
        FROM nodes WHERE wc_id = NEW.wc_id AND local_relpath = '' AND op_depth = 0;
        INSERT OR IGNORE INTO actual_node (wc_id, local_relpath, parent_relpath, conflict_data)
        VALUES (NEW.wc_id, {name}, '', CAST('((update ()) ())' AS BLOB));
    END
"""
_ON_UNLOCK = """
    CREATE TRIGGER workpen_unlock AFTER DELETE ON wc_lock BEGIN
        DELETE FROM actual_node WHERE wc_id = OLD.wc_id AND local_relpath = {name};
        DELETE FROM nodes WHERE wc_id = OLD.wc_id AND local_relpath = {name};
        DELETE FROM workpen_updating;
    END
"""
# A commit stores each file's new content before it asks the server to finish, so failing that
# fails the commit. An update of a folder stores content too, but has first marked the folder as
# incomplete. To the database, `svn update FILE` and a merge that adds a file look like commits.
# They are let through if svn's busy timeout shows that the wrapper, or workpen, has started it.
_ON_NEW_CONTENT = """
    CREATE TRIGGER workpen_content BEFORE INSERT ON pristine
    WHEN NOT EXISTS (SELECT 1 FROM workpen_updating) AND {off_branch}
        AND (SELECT timeout FROM pragma_busy_timeout) != {checked}
    BEGIN SELECT RAISE(ABORT, {longer}); END
"""
_ON_UPDATE = [
    f"""CREATE TRIGGER workpen_{event} AFTER {event} ON nodes WHEN NEW.presence = 'incomplete'
    BEGIN INSERT INTO workpen_updating VALUES (1); END"""
    for event in ("insert", "update")
]
# `svn add` of a link writes the node and then its properties. This takes both back.
_ON_ADD = """
    CREATE TRIGGER workpen_links AFTER INSERT ON actual_node
    WHEN NEW.local_relpath IN ({links}) AND instr(NEW.properties, 'svn:special') AND NOT EXISTS (
        SELECT 1 FROM nodes
        WHERE wc_id = NEW.wc_id AND local_relpath = NEW.local_relpath AND repos_path IS NOT NULL
    ) BEGIN
        DELETE FROM actual_node WHERE wc_id = NEW.wc_id AND local_relpath = NEW.local_relpath;
        DELETE FROM nodes WHERE wc_id = NEW.wc_id AND local_relpath = NEW.local_relpath;
    END
"""


def publish_command(workspace: Workspace) -> str:
    name = workspace.path.name  # which stands for the workspace's name, and has no slash
    return f"workpen publish -m MESSAGE {'-- ' * name.startswith('-')}{name}"


def install(workspace: Workspace) -> None:
    """Call this again when the workspace's branch has changed."""
    branch = own_branch(workspace) or ""
    refusal = f"svn commit would change a shared branch. Run: {publish_command(workspace)}"
    way_round = f"workpen run {workspace.path.name} -- svn ..."
    for top in list(database.working_copies(workspace.path)):
        with database.connect(workspace.path / top, "rw") as writer:
            place = None if top else database.place_of(writer, branch)
            values = {
                "name": _literal(writer, refusal),
                "longer": _literal(writer, f"{refusal}\nIf this was no commit, run: {way_round}"),
                "off_branch": _OFF_BRANCH.format(branch=_literal(writer, place)),
                "checked": CHECKED_TIMEOUT,
            }
            _drop(writer, *_COMMIT_TRIGGERS)
            writer.execute("CREATE TABLE IF NOT EXISTS workpen_updating (flag)")
            for trigger in (_ON_LOCK, _ON_UNLOCK, _ON_NEW_CONTENT, *_ON_UPDATE):
                writer.execute(trigger.format(**values))
    (workspace.home / "bin").mkdir(exist_ok=True)
    wrapper = Path(__file__).with_name("wrapper.sh").read_bytes()
    write_atomically(workspace.home / _WRAPPER, wrapper, 0o755)
    write_atomically(workspace.path / _RULE_FILE, f"{branch}\n{refusal}\n".encode(), 0o644)


def is_installed(workspace: Workspace) -> bool:
    return (workspace.path / _RULE_FILE).exists()


def files(workspace: Workspace) -> list[Path]:
    return [workspace.home / _WRAPPER, workspace.path / _RULE_FILE]


def keep_unversioned(workspace: Workspace, links: Sequence[str]) -> None:
    """An ignore rule would not do: it is a property, which would itself be committed."""
    for top in list(database.working_copies(workspace.path)):
        prefix = f"{top}/".lstrip("/")
        if inside := [link.removeprefix(prefix) for link in links if link.startswith(prefix)]:
            with database.connect(workspace.path / top, "rw") as writer:
                listed = ", ".join(_literal(writer, link) for link in inside)
                _drop(writer, "links")
                writer.execute(_ON_ADD.format(links=listed))


def remove(copy: "Connection") -> None:
    """Take the triggers out of a copy of a workspace's database."""
    _drop(copy, *_COMMIT_TRIGGERS, "links")
    copy.execute("DROP TABLE IF EXISTS workpen_updating")


def _drop(writer: "Connection", *triggers: str) -> None:
    for name in triggers:
        writer.execute(f"DROP TRIGGER IF EXISTS workpen_{name}")


def _literal(writer: "Connection", text: str | None) -> str:
    """A trigger cannot have parameters."""
    return str(writer.execute("SELECT quote(?)", [text]).fetchone()[0])
