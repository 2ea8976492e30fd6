"""A working copy in the trash. It is self-contained, apart from its locks on the server."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from workpen import (
    Bulk,
    CommandFailed,
    Unreachable,
    Workspace,
    copy_file,
    is_folder,
    log,
    read_json,
    write_json,
)
from workpen_backends.svn import database, locks
from workpen_backends.svn.node import Text
from workpen_backends.svn.repository import SvnRepository
from workpen_backends.svn.runner import Svn
from workpen_backends.svn.scan import Scan
from workpen_backends.svn.tree import Tree

_HELD_FILE = "locks.json"


class Trash(SvnRepository):
    def save(self, workspace: Workspace) -> None:
        """Write down the lock tokens, because the folder is gone by the time of `remove`."""
        held: dict[str, str] = {}
        with suppress(database.Unreadable):
            own = locks.not_passed_on(workspace.path, self.targets(workspace))
            held = {lock.token: lock.url for lock in own}
        if held:
            write_json(workspace.home / _HELD_FILE, held, flush=True)

    def remove(self, workspace: Workspace) -> None:
        """Release the locks, which would otherwise outlive the workspace."""
        held = read_json(workspace.home / _HELD_FILE, {})
        try:
            for token, url in held.items():
                if locks.is_live(self.svn, token, url):
                    _unlock(self.svn, url)
        except (Unreachable, CommandFailed) as error:
            log.warning("%s\nRelease the locks with: svn unlock %s", error, " ".join(held.values()))

    def restore(self, workspace: Workspace) -> None:
        """Delete the tokens of released locks, which would otherwise count as work."""
        held = read_json(workspace.home / _HELD_FILE, {})
        with suppress(Unreachable, CommandFailed, database.Unreadable):
            dead = [
                [token] for token, url in held.items() if not locks.is_live(self.svn, token, url)
            ]
            for top in database.working_copies(workspace.path) if dead else ():
                with database.connect(workspace.path / top, "rw") as writer:
                    writer.executemany("DELETE FROM lock WHERE lock_token = ?", dead)
        (workspace.home / _HELD_FILE).unlink(missing_ok=True)

    def discard(self, workspace: Workspace) -> None:
        """`save` keeps nothing outside `workspace.home`."""

    def bulk(self, workspace: Workspace) -> Bulk:
        """The files that have the same bytes as their copy in the pristine store."""
        scan = Scan(self.svn.at(workspace.path))
        tree = scan.tree
        files = [
            path
            for path, row in tree.base.items()
            if row.checksum
            and _checksum(tree.root / path) == row.checksum == _checksum(tree.pristine(row))
        ]
        ignored = (entry.path for entry in scan.entries if entry.item == "ignored")
        return Bulk(files, [path for path in ignored if is_folder(tree.root / path)])

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        tree = Tree(self.svn.at(workspace.path))
        # Put in place by renaming, so that a crash leaves no half file that looks refilled.
        scratch = tree.root / ".svn/workpen-refill"
        for path in files:
            scratch.unlink(missing_ok=True)
            copy_file(tree.pristine(tree.base[path]), scratch)
            scratch.rename(tree.root / path)


def _checksum(file: Path) -> str | None:
    if file.is_symlink() or not file.is_file():
        return None
    return f"$sha1${Text.in_file(file).checksum}"


def _unlock(svn: Svn, url: str) -> None:
    try:
        svn.online("unlock", f"{url}@")
    except CommandFailed:  # the token is the workspace's, but it was taken under another login
        svn.online("unlock", "--force", f"{url}@")
