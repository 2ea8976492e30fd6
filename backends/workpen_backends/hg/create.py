"""Making a workspace's clone, and checking it out now or ahead of time."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from workpen import ConfigError, StaleSpare, Workspace
from workpen_backends.hg import (
    clones,
    commits,
    copied_checkout,
    hidden_files,
    history,
    layout,
    settings,
    store,
)
from workpen_backends.hg.bases import Bases
from workpen_backends.hg.runner import Config, Hg

_UPDATE_HOOKS = ("pre-update", "preupdate", "update", "post-update")

# Any other section may be an extension's, and rewrite files on their way out of the store.
_HARMLESS = ("auth.", "hooks.", "paths.", "ui.", "pager.", "color.")


class Create(Bases):
    def plan(self, workspace: Workspace, reuse: bool) -> None:
        name = workspace.branch or ""
        if re.search(r"[:\x00-\x1f]|^\s", name):
            advice = "" if workspace.branch_state.is_chosen else "; check branch_prefix"
            raise ConfigError(f"hg does not allow a bookmark named {name!r}{advice}")
        if re.fullmatch(r"tip|null|default|[-+]?[\d_]+", name):  # these already mean a revision
            workspace.branch = f"{name}-workspace"
        holder = self.holder(workspace.base)
        if holder not in (self.hg, *self._remote.mirror()):
            # Where the base is another agent's work, this workspace holds that work too.
            main_line = f"::id({workspace.base}) - {history.unpushed(holder.root)}"
            workspace.fork = holder.node(main_line) or workspace.base

    def create(self, workspace: Workspace) -> None:
        clone = self._make_clone(workspace)
        layout.mark(workspace)
        self._check_out(clone, workspace.base)

    def finish(self, workspace: Workspace) -> None:
        for path in layout.repositories(workspace.path):
            commits.drop_secrets(self.hg.at(workspace.path / path), "parents()")
        self._configure(workspace.path, layout.subrepositories(workspace.path))

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None:
        settings.ignore(workspace.path, paths)

    @cached_property
    def ran_hooks(self) -> bool:  # type: ignore[override]
        return bool(self.hg.hooks_off(*_UPDATE_HOOKS))

    def relink(self, workspace: Workspace) -> None:
        """Point the workspace at the place where the main checkout's settings are now."""
        if layout.is_marked(workspace):
            self._configure(self.clone(workspace).root, layout.repositories(workspace.path))
            layout.mark(workspace)

    def spare_key(self) -> str:
        config, root = self.hg.config, layout.store_owner(self.hg.root)
        relevant = sorted(item for item in config.items() if not item[0].startswith(_HARMLESS))
        program = os.path.realpath(shutil.which("hg") or "hg")
        facts = relevant, root, layout.requirements(root), program, os.stat(program).st_mtime_ns
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def prepare(self, spare: Workspace) -> list[str]:
        clone = self._make_clone(spare)
        self._check_out(clone, spare.base, self.hg.hooks_off())
        # hg trusts a file's time only once that second is over. Until then every status reads it.
        time.sleep(1)
        clone.status()
        # Each new link changes a file's time. `adopt` compares the stores by itself.
        inner = layout.repositories(spare.path)
        return [Path(path, folder).as_posix() for path in inner for folder in store.LINKED]

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        clone, pinned = self.hg.at(spare.path), layout.subrepositories(spare.path)
        linked = [path for path in pinned if layout.is_checkout(self.hg.root / path)]
        self._link_history(clone, workspace.base, linked)
        moves = spare.base != workspace.base
        # An update leaves files in their old line endings, and dropped subrepositories in place.
        status = ("status", "--rev", spare.base, "--rev", workspace.base, ".hgeol", ".hgsub")
        if moves and clone(*status, ok=None)[:2] != (0, b""):
            raise StaleSpare("its revision is gone, or has other line endings or subrepositories")
        if not all(clone.at(path).has(pinned[path]) for path in linked):
            raise StaleSpare("the revision of one of its subrepositories is gone")
        spare.path.rename(workspace.path)
        layout.mark(workspace)
        if moves or self.ran_hooks:
            self.hg.at(workspace.path)("update", "--quiet", "--rev", workspace.base)

    def _make_clone(self, workspace: Workspace) -> Hg:
        clone, base = self.hg.at(workspace.path), workspace.base
        self._link_history(clone, base, [*clones.subrepositories(self.hg, self.holder(base), base)])
        if workspace.sparse:
            settings.narrow_to_cone(workspace.path, workspace.sparse)
            self._configure(workspace.path, ["."])
        return clone

    def _link_history(self, clone: Hg, base: str, subrepositories: Sequence[str]) -> None:
        """Give the clone all that the main checkout has now, and the base if it lacks that."""
        holder = self.holder(base)
        for path in (".", *subrepositories):
            inner = clones.make(self.hg.at(path), clone.root / path, secret=self.makes_secrets)
            is_public = layout.has_only_public_commits(inner.root)
            drafts = [] if is_public else inner.log(commits.landmarks("all()"))
            layout.set_inherited(inner.root, [*drafts, *layout.inherited(holder.root / path)])
        if holder is not self.hg:
            commits.copy(holder, clone, [base])

    def _check_out(self, clone: Hg, node: str, config: Config | None = None) -> None:
        is_begun = copied_checkout.fill(self.context, self.hg, clone, node)
        clone("update", "--quiet", *["--clean"] * is_begun, "--rev", node, config=config)
        hidden_files.note_folders(clone.root)

    def _configure(self, root: Path, paths: Iterable[str]) -> None:
        for path in paths:
            origin = self.hg.at(path if layout.is_checkout(self.hg.root / path) else root / path)
            settings.configure(origin, root / path, secret=self.makes_secrets)
