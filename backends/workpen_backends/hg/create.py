"""Making a share: choosing its commit, and checking it out now or ahead of time."""

import hashlib
import os
import re
import shutil
import time
from functools import cached_property

from workpen import (
    Cone,
    ConfigError,
    StaleSpare,
    Unsupported,
    UsageError,
    Workspace,
    request_number,
)
from workpen_backends.hg import hidden_files, history, layout, shares
from workpen_backends.hg.remote import Remote
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import Config, Hg

_UPDATE_HOOKS = ("pre-update", "preupdate", "update", "post-update")

# Any other section may be an extension's, and rewrite files on their way out of the store.
_HARMLESS = ("auth.", "hooks.", "paths.", "ui.", "pager.", "color.")


class Create(HgRepository):
    def resolve(self, base: str) -> str:
        if request_number(base) is not None:
            raise Unsupported("Mercurial has no pull requests; give fresh, head or a revision")
        if base == "fresh":
            node = Remote(self).fresh() or self.hg.node(".")
        else:
            here = self.hg.at(self.context.inside.path) if self.context.inside else self.hg
            revision = "." if base == "head" else base
            found = here("log", f"--rev={revision}", "--template", r"{node}\0", ok=None)
            if len(found.fields) != 1 or found.fields[0] == "f" * 40:  # the working directory
                why = f" ({found.stderr.strip()})" if found.stderr else ""
                raise UsageError(f"{base!r} is not one commit{why}; give fresh, head or a revision")
            node = found.fields[0]
        if node is None or node == layout.NULL:
            raise UsageError(f"{self.context.source} has no commit checked out; commit or update")
        return node

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        name = workspace.branch or ""
        if re.search(r"[:\x00-\x1f]|^\s", name):
            raise ConfigError(f"hg does not allow a bookmark named {name!r}; check branch_prefix")
        if re.fullmatch(r"tip|null|default|[-+]?[\d_]+", name):  # these already mean a revision
            workspace.branch = f"{name}-workspace"
        if workspace.requested != "fresh" and (forks := self.forks):
            # Where the base is another agent's work, this workspace holds that work too.
            tips = self.owner.bookmarks().items()
            if ahead := {name: [node] for name, node in tips if forks.get(name, node) != node}:
                main_line = f"::id({workspace.base}) - {self.agents_commits(ahead)}"
                workspace.fork = self.hg.node(main_line) or workspace.base

    def create(self, workspace: Workspace) -> None:
        share = self._make_share(workspace)
        layout.mark(workspace)
        self._check_out(share, workspace.base)

    def finish(self, workspace: Workspace) -> None:
        self._configure_subrepositories(workspace)
        for path in (".", *layout.subrepositories(workspace.path)):
            (workspace.path / path / history.JOURNAL).unlink(missing_ok=True)  # our own updates
        layout.activate(workspace.path, str(workspace.branch))

    @cached_property
    def ran_hooks(self) -> bool:  # type: ignore[override]
        return bool(self.hg.hooks_off(*_UPDATE_HOOKS))

    def relink(self, workspace: Workspace) -> None:
        """Point the workspace's shares at the place where their history is now."""
        if not layout.is_marked(workspace):
            return
        for path in (".", *layout.subrepositories(workspace.path)):
            theirs, link = workspace.source / path, workspace.path / path / ".hg/sharedpath"
            if link.exists() and layout.is_checkout(theirs):
                layout.write(link, str(layout.store_owner(theirs) / ".hg"))
        layout.mark(workspace)
        shares.configure(self.hg, workspace.path, secret=self._secret)
        self._configure_subrepositories(workspace)

    def spare_key(self) -> str:
        config, root = self.hg.config, self.owner.root
        settings = sorted(item for item in config.items() if not item[0].startswith(_HARMLESS))
        program = os.path.realpath(shutil.which("hg") or "hg")
        facts = settings, root, layout.requirements(root), program, os.stat(program).st_mtime_ns
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def prepare(self, spare: Workspace) -> list[str]:
        share = self._make_share(spare)
        self._check_out(share, spare.base, self.hg.hooks_off())
        # hg trusts a file's time only once that second is over. Until then every status reads it.
        time.sleep(1)
        share.status()
        return []

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        moves = spare.base != workspace.base
        # An update leaves files in their old line endings, and dropped subrepositories in place.
        status = ("status", "--rev", spare.base, "--rev", workspace.base, ".hgeol", ".hgsub")
        if moves and self.hg(*status, ok=None)[:2] != (0, b""):
            raise StaleSpare("its revision is gone, or has other line endings or subrepositories")
        spare.path.rename(workspace.path)
        layout.mark(workspace)
        shares.configure(self.hg, workspace.path, secret=self._secret)
        if moves or self.ran_hooks:
            self.hg.at(workspace.path)("update", "--quiet", "--rev", workspace.base)

    def _make_share(self, workspace: Workspace) -> Hg:
        share = shares.make(self.hg, workspace.path, bookmarks=True)
        if workspace.sparse:
            whole, above = Cone.of(workspace.sparse)
            patterns = [f"rootfilesin:{it or '.'}" for it in above] + [f"path:{it}" for it in whole]
            shares.narrow(workspace.path, patterns)
        shares.configure(self.hg, workspace.path, secret=self._secret)
        return share

    def _check_out(self, share: Hg, node: str, config: Config | None = None) -> None:
        shares.update(self.hg, share, node, config)
        hidden_files.note_folders(share.root)

    def _configure_subrepositories(self, workspace: Workspace) -> None:
        for path in layout.subrepositories(workspace.path):
            theirs, ours = workspace.source / path, workspace.path / path
            origin = self.hg.at(theirs if layout.is_checkout(theirs) else ours)
            shares.adopt_settings(origin, ours, secret=self._secret)

    @property
    def _secret(self) -> bool:
        return bool(self.context.options["secret"])
