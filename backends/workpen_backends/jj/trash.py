"""Taking a workspace and its commits out of jj's view, and putting them back."""

import tempfile
from contextlib import suppress
from pathlib import Path

from workpen import CommandFailed, Workspace, delete_tree, log, replace_with_copy
from workpen_backends.jj import layout
from workpen_backends.jj.create import Create
from workpen_backends.jj.lineage import holders, sources
from workpen_backends.jj.repository import stored
from workpen_backends.jj.runner import SCRATCH_NAME, Jj, exact, quoted, union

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
        """A bookmark only moves forward. If it has gone another way, the commits get a second."""
        name = str(workspace.branch)
        if self.reader.ids(f"{head} & ::bookmarks({exact(name)})"):
            return
        if self.reader.ids(f"bookmarks({exact(name)}) ~ ::{head}"):
            name = f"{name}-{workspace.id}"
            log.warning("%s has moved on, so the commits are kept on %s", workspace.branch, name)
        self.outside("bookmark", "set", "-r", head, "--", quoted(name))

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
        own = union(
            f"change_id({change})"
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
            stub("edit", "--ignore-working-copy", "--ignore-immutable", facts["saved"])

    def discard(self, workspace: Workspace) -> None:
        self.git("update-ref", "-d", _trash_ref(workspace))
        (workspace.home / _SETTINGS).unlink(missing_ok=True)


def _trash_ref(workspace: Workspace) -> str:
    return f"refs/workpen/trash/{workspace.id}"


def _settings_file(workspace: Workspace) -> Path | None:
    """jj keeps it in a folder of its own among the user's settings, and never deletes that."""
    file = stored(workspace).get("settings_file")
    return Path(file) if file else None
