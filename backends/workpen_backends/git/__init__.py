"""git: a linked worktree on a branch of its own."""

import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from workpen import (
    Bulk,
    Context,
    Delivery,
    IsolationBackend,
    Status,
    UsageError,
    Workspace,
    request_number,
)
from workpen_backends.git import branches, includes, layout
from workpen_backends.git import create as checkout
from workpen_backends.git import trash as keeping
from workpen_backends.git import work as inspection
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import Repository
from workpen_backends.git.runner import Git


class GitBackend(IsolationBackend):
    default_root = ".claude/worktrees"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._repository = Repository(context)
        self._borrowed: set[str] = set()

    @classmethod
    def find_root(cls, start: Path) -> Path | None:
        return layout.main_checkout(start)

    @classmethod
    def private_folder(cls, root: Path) -> Path | None:
        return layout.common_dir(root) if layout.git_dir(root) else None

    @classmethod
    def missing(cls) -> str | None:
        return None if shutil.which("git") else "git is not on PATH; install git 2.39 or newer"

    def resolve(self, base: str) -> str:
        remote, inside = Remote(self._repository), self.context.inside
        number = request_number(base)
        commit = remote.request(base, number) if number is not None else None
        commit = commit or (remote.fresh() if base == "fresh" else None)
        if commit:
            self._borrowed.add(commit)
            return commit

        here = self._repository.refs_of(inside) if inside else Git(self.context.start)
        is_head = base in ("fresh", "head")
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        found = here(*verify, "HEAD" if is_head else base, ok=(0, 1))
        commit = here.commit(found.text) if found.status == 0 and not is_head else found.text
        if not commit and is_head:
            raise UsageError(f"{self.context.source} has no commit yet; make one first")
        if not commit:
            raise UsageError(f"{base!r} is no commit here; give fresh, head or a revision")
        if is_head and not inside:
            self._borrowed.add(commit)
        return commit

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        workspace.data["borrowed"] = workspace.base in self._borrowed
        branches.plan(self._repository, workspace, reuse)
        self._confine(workspace)

    @staticmethod
    def _confine(workspace: Workspace) -> None:
        """Should the `.git` file go, git in the workspace must not find the main checkout."""
        ceilings = (str(workspace.path.parent), os.environ.get("GIT_CEILING_DIRECTORIES"))
        workspace.env["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(filter(None, ceilings))

    def create(self, workspace: Workspace) -> None:
        checkout.create(self._repository, workspace)
        self.ran_hooks = checkout.post_checkout(self._repository, workspace)

    def inspect(self, workspace: Workspace) -> Status:
        return inspection.inspect(self._repository, workspace)

    def remove(self, workspace: Workspace) -> None:
        keeping.remove(self._repository, workspace)

    def recognises(self, workspace: Workspace) -> bool:
        link = layout.read_link(workspace.path)
        return link is not None and link.name == layout.entry_name(workspace)

    def relink(self, workspace: Workspace) -> None:
        entry = self._repository.entry(workspace)
        if entry.is_dir() and self.recognises(workspace):
            layout.link(workspace, entry, entry)
        self._confine(workspace)

    def mark_held(self, workspace: Workspace, held: bool) -> None:
        self._repository.set_lock(workspace, "in use" if held else None)

    def save(self, workspace: Workspace) -> None:
        keeping.save(self._repository, workspace)

    def restore(self, workspace: Workspace) -> None:
        keeping.restore(self._repository, workspace)

    def discard(self, workspace: Workspace) -> None:
        keeping.discard(self._repository, workspace)

    def bulk(self, workspace: Workspace) -> Bulk:
        return keeping.bulk(self._repository, workspace)

    def refill(self, workspace: Workspace, files: Sequence[str]) -> None:
        keeping.refill(self._repository, workspace, files)

    def spare_key(self) -> str:
        return checkout.spare_key(self._repository)

    def prepare(self, spare: Workspace) -> Iterable[str]:
        checkout.prepare(self._repository, spare)
        return ()

    def files_intact(self, spare: Workspace) -> bool:
        return checkout.files_intact(self._repository, spare)

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        checkout.adopt(self._repository, workspace, spare)
        self.ran_hooks = checkout.post_checkout(self._repository, workspace)

    def ignored_entries(self) -> list[str]:
        return includes.ignored_entries(self._repository)

    def matching(self, patterns: str, paths: Sequence[str]) -> list[str]:
        return includes.matching(self._repository, patterns, paths)

    def ignored_in(self, workspace: Workspace, paths: Sequence[str]) -> list[str]:
        return includes.ignored_in(self._repository, workspace, paths)

    def ignore_links(self, workspace: Workspace, paths: Sequence[str]) -> None:
        includes.ignore_links(self._repository, workspace, paths)

    def diff(self, workspace: Workspace, skip: Collection[str]) -> bytes:
        from workpen_backends.git import delivery

        return delivery.diff(self._repository, workspace, skip)

    def merge(
        self, workspace: Workspace, skip: Collection[str], message: str | None, squash: bool
    ) -> Delivery:
        from workpen_backends.git import merge as merging

        return merging.merge(self._repository, workspace, skip, message, squash)

    def publish(self, workspace: Workspace, skip: Collection[str], message: str | None) -> Delivery:
        from workpen_backends.git import delivery

        return delivery.publish(self._repository, workspace, skip, message)
