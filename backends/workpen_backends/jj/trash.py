"""Taking a workspace and its commits out of jj's view, and putting them back."""

import tempfile
from contextlib import suppress
from pathlib import Path

from workpen import (
    CommandFailed,
    Refused,
    Workspace,
    branch_beside,
    delete_tree,
    log,
    replace_with_copy,
)
from workpen_backends.jj import layout
from workpen_backends.jj.create import Create
from workpen_backends.jj.draft import Draft
from workpen_backends.jj.lineage import holders, sources
from workpen_backends.jj.remote import Remote
from workpen_backends.jj.repository import stored
from workpen_backends.jj.runner import SCRATCH_NAME, Commit, Jj, exact, quoted, union, versions
from workpen_backends.jj.strays import require_none_abandoned

_SETTINGS = "settings.toml"


class Trash(Create):
    def save(self, workspace: Workspace) -> None:
        facts, top = stored(workspace), self.registered(workspace)
        if not top and self.recognises(workspace):
            with suppress(CommandFailed):  # unless it was renamed, somebody has forgotten it
                (top,) = Jj(workspace.path).without_snapshot.log("@")
                facts["name"] = top.workspaces[0] if len(top.workspaces) == 1 else facts["name"]
        if "settings_file" not in facts:  # the create was killed
            with suppress(CommandFailed):
                self.relink(workspace)
        if top:
            facts["saved"] = top.id
            self.git("update-ref", _trash_ref(workspace), top.id)  # against `jj util gc`
        if (file := _settings_file(workspace)) and file.is_file():
            replace_with_copy(file, workspace.home / _SETTINGS)

    def remove(self, workspace: Workspace) -> None:
        with self.context.lock():  # two workspaces may each hold the other's commits
            if top := self.registered(workspace):
                if workspace.branch_state.stays and top.parents[0] != workspace.base:
                    self._keep_on_branch(workspace, top.parents[0])
                self.outside("workspace", "forget", "--", stored(workspace)["name"])
            if tip := top.id if top else stored(workspace).get("saved"):
                self.abandon_own(workspace, tip)
        if file := _settings_file(workspace):
            delete_tree(file.parent)

    def _keep_on_branch(self, workspace: Workspace, head: str) -> None:
        """A bookmark only moves forward, and the main checkout's never. Else a second is made."""
        name = str(workspace.branch)
        if self.reader.ids(f"{head} & ::bookmarks({exact(name)})"):
            return
        if self.reader.ids(f"bookmarks({exact(name)}) ~ ::{head}") or self._is_mains(name):
            name = branch_beside(workspace)
        self.outside("bookmark", "set", "-r", head, "--", quoted(name))

    def _is_mains(self, bookmark: str) -> bool:
        """Whether it counts as checked out in the main checkout."""
        if bookmark in self.context.forks:
            return False
        (head,) = self.reader.log(self.checkout(None).head)
        return bookmark in head.bookmarks or bookmark in Remote(self).trunk_names

    def abandon_own(self, workspace: Workspace, tip: str) -> None:
        """Hide the commits up to `tip` that agents have made, and that nothing else needs."""
        needed = f"{holders(workspace, 'none()')} | {sources(workspace)} | immutable()"
        if not (loose := self.reader.ids(f"({needed})..present({tip}) & ::visible_heads()")):
            return
        # The agent may have built on a commit of the user's that no bookmark holds.
        fields = ("commit.change_id()", "operation")
        first = dict(map(tuple, self.reader.rows(fields, "evolog", f"-r={union(loose)}")))
        everyone = (workspace, *self.context.live(), *self.context.trashed())
        names = (SCRATCH_NAME, *(stored(it)["name"] for it in everyone))
        own = versions(
            change
            for change, operation in first.items()
            if operation and (operation["workspace_name"] or "").startswith(names)
        )
        own = f"({own} & {union(loose)})"
        self.outside("abandon", "--retain-bookmarks", f"{own} ~ ::({own}:: ~ {own})")

    def restore(self, workspace: Workspace) -> None:
        facts = stored(workspace)
        self.relink(workspace)
        if (file := _settings_file(workspace)) and (workspace.home / _SETTINGS).is_file():
            file.parent.mkdir(parents=True, exist_ok=True)
            replace_with_copy(workspace.home / _SETTINGS, file)
        if "saved" not in facts or self.registered(workspace):
            return
        with tempfile.TemporaryDirectory() as scratch:
            self.introduce(facts["saved"])  # `jj op abandon` makes jj forget hidden commits
            stub = self.jj_in(layout.make_stub(Path(scratch), self.folder, facts["name"]))
            top = self._on_newer_base(workspace, facts["saved"], Path(scratch))
            stub("edit", "--ignore-working-copy", "--ignore-immutable", top.id)
        if top.id != facts["saved"]:
            workspace.branch_state.tip = workspace.branch_state.tip and top.parents[0]
            with suppress(Refused, CommandFailed):  # then it stays stale, and `status` says why
                if self.recognises(workspace):
                    require_none_abandoned(self, workspace, checkout := self.checkout(workspace))
                    checkout.update()

    def _on_newer_base(self, workspace: Workspace, saved: str, scratch: Path) -> Commit:
        """jj rebases no hidden commit, and to revive a rewritten one would make it divergent."""
        top, *below = self.reader.log(f"{saved} | visible_heads()..{saved}")
        if not (newer := self.reader.log(versions(it.change for it in below))):
            return top
        older = union(it.id for it in below if it.change in {new.change for new in newer})
        old, *others = self.reader.log(f"heads({older})")
        new = [it.id for it in newer if it.change == old.change]
        past = self.reader.rows(["commit.commit_id()"], "evolog", f"-r={new[0]}")
        if not (others or new[1:]) and [old.id] in past:
            draft = Draft.begin(self, scratch, only_reads=False)
            with suppress(CommandFailed):
                rebased = draft.rebase(old.id, saved, new[0])
                if not any(it.conflicts for it in rebased):
                    draft.share()
                    return rebased[0]
        log.warning("%s is back on the old version of a rewritten commit: %s", workspace.name, old)
        return top

    def discard(self, workspace: Workspace) -> None:
        self.git("update-ref", "-d", _trash_ref(workspace))
        (workspace.home / _SETTINGS).unlink(missing_ok=True)


def _trash_ref(workspace: Workspace) -> str:
    return f"refs/workpen/trash/{workspace.id}"


def _settings_file(workspace: Workspace) -> Path | None:
    """jj keeps it in a folder of its own among the user's settings, and never deletes that."""
    file = stored(workspace).get("settings_file")
    return Path(file) if file else None
