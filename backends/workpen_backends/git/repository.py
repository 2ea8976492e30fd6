"""The main repository, and each workspace's entry in its list of worktrees.

`git worktree add` writes an entry file by file, and every git command in the repository fails on
a half-written one. So we write the entry elsewhere, and rename it into place and out again.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypedDict, cast

from workpen import Landed, Workspace, children, platform
from workpen_backends.git import GitBackend, layout
from workpen_backends.git.runner import Git
from workpen_backends.git_common.requests import StoredRequest

LOCK_PREFIX = "workpen: "


class Stored(TypedDict, total=False):
    entry: str
    """The name of the workspace's folder in `.git/worktrees`."""
    adopted: str
    """The name that git gave the entry of an adopted worktree. Another may take it later."""
    unused_branch: str
    """For an adopted worktree without a branch, the name under which to publish."""
    request: StoredRequest
    trash_ref: str
    """The ref that keeps a trashed workspace's base. It has its own folder, because a running
    `git fetch` fails if a ref is deleted between its listing that folder and reading the ref."""
    trash_root_ref: str
    """In a mirror, the ref outside `refs/` that `trash_ref` points at."""
    base_is_shared: bool
    """The base is the user's commit or the remote's, and so never the workspace's work."""
    bases: dict[str, str | None]
    """Each commit that it was made from or synced with, and the branch that this was taken from."""
    shared: list[str]
    """The commits of the user's or the remote's that it was synced with."""
    landed: list[Landed]
    lock_is_ours: bool
    """The entry's lock at the removal. After a power cut, the file may not show whose it is."""
    borrows_hooks: bool
    """Its own `core.hooksPath` leads to the main checkout's hooks."""
    upstream: dict[str, str]
    """The branch's settings: for a new one what it follows, and later all as at the removal."""


def stored(workspace: Workspace) -> Stored:
    return cast(Stored, workspace.data)


class GitRepository(GitBackend):
    """What all the backend's jobs have in common."""

    pushed: Sequence[str] = ()
    """The commits that `learn_of_pushes` has found on a server."""

    @cached_property
    def git(self) -> Git:
        """`safe.bareRepository` guards against one that came in a clone, and has no worktree."""
        source = self.context.source
        entries = children(source / "worktrees") if layout.git_dir(source) == source else ()
        return Git(source, may_be_bare=any(map(layout.checkout_of, entries)))

    @cached_property
    def common(self) -> Path:
        """git does not apply `safe.directory` to a git directory that it is given, so ask first."""
        common = layout.common_dir(self.context.source)
        if not all(map(platform.belongs_to_user, (self.context.source, common))):
            self.git("rev-parse", "--git-dir")
        return common

    @cached_property
    def main_git_dir(self) -> Path:
        """The main checkout's own. Beside a bare repository, that is a worktree's entry."""
        return layout.git_dir(self.context.source) or self.common

    @property
    def is_bare(self) -> bool:
        """Whether there is no main checkout."""
        return layout.is_bare(self.main_git_dir)

    def entry(self, workspace: Workspace) -> Path:
        """The workspace's own git directory while it is registered."""
        facts = stored(workspace)
        own = self.common / "worktrees" / facts["entry"]
        if "adopted" not in facts or own.exists():
            return own
        first = own.with_name(facts["adopted"])
        with suppress(FileNotFoundError):
            if (first / layout.ADOPTED_MARK).read_text() == workspace.id:
                return first
        return own if first.exists() else first

    @staticmethod
    def saved_entry(workspace: Workspace) -> Path:
        """The same directory while it is in our store: before that, and in the trash."""
        return workspace.home / "git"

    def git_dir(self, workspace: Workspace) -> Path:
        """Whichever of those two it is now."""
        saved = self.saved_entry(workspace)
        return saved if saved.exists() else self.entry(workspace)

    def listed_at(self, workspace: Workspace) -> Path | None:
        """Where git has its folder, after `git worktree move` perhaps. A stand-in is no folder."""
        folder = layout.checkout_of(self.entry(workspace))
        return None if folder and folder.is_relative_to(workspace.home) else folder

    def inside(self, workspace: Workspace) -> Git:
        return Git(workspace.path, self.entry(workspace))

    def refs_of(self, workspace: Workspace) -> Git:
        """For what needs the workspace's HEAD or index, and must work without its folder."""
        return Git(self.entry(workspace), self.entry(workspace))

    def unregistered(self, tree: Path, index: Path) -> Git:
        """For a spare or a trashed workspace, which has an index but is not registered."""
        return Git(tree, self.common, index)

    def make_scratch_objects(self, folder: Path) -> None:
        """An object folder that reads the repository's, and whose own objects are thrown away."""
        (folder / "info").mkdir(parents=True)
        layout.write_line(folder / "info/alternates", self.common / "objects")

    def register(self, workspace: Workspace) -> None:
        own, entry = self.git_dir(workspace), self.entry(workspace)
        layout.write_line(own / "commondir", "../..")
        layout.link(workspace, own, entry, is_relative=self.links_relatively(own))
        while own != entry and own.exists():
            entry.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # git removes that folder whenever it is empty
                own.rename(entry)

    def links_relatively(self, entry: Path) -> bool:
        """Without the extension, the git here is too old to know the setting."""
        is_wanted = layout.has_relative_link(entry) or self.git.enabled("worktree.userelativepaths")
        return is_wanted and self.git.enabled("extensions.relativeworktrees")

    def unregister(self, workspace: Workspace) -> None:
        if self.entry(workspace).exists():
            with self.context.lock():
                self.entry(workspace).rename(self.saved_entry(workspace))

    def recognises(self, workspace: Workspace) -> bool:
        link = layout.read_link(workspace.path)
        return link is not None and link.name == self.entry(workspace).name

    def branch_settings(self, name: str | None) -> dict[str, str]:
        """What `git push -u` and the like have configured for a branch."""
        section = f"branch.{name}"
        return {k: v for k, v in self.git.config.items() if k.rpartition(".")[0] == section}

    @cached_property
    def hooks(self) -> Path:
        folder = self.git.config.get("core.hookspath", self.common / "hooks")
        return self.context.source / os.path.expanduser(folder)

    @property
    def hooks_inside(self) -> str | None:
        """`core.hooksPath`, if that is a folder which each checkout has for itself."""
        folder = os.path.normpath(os.path.expanduser(self.git.config.get("core.hookspath", "")))
        is_inside = not os.path.isabs(folder) and folder.split("/")[0] not in (".", "..", ".git")
        return folder if is_inside else None

    def hooks_in(self, folder: Path) -> dict[str, str]:
        """Settings for a checkout that lacks a relative `core.hooksPath`, which may be ignored."""
        relative = os.path.expanduser(self.git.config.get("core.hookspath", folder))
        return {} if (folder / relative).is_dir() else {"core.hooksPath": str(self.hooks)}

    def shared_hooks(self) -> list[Path]:
        hooks = (hook for hook in children(self.hooks) if hook.suffix != ".sample")
        return [*hooks, self.common / "config"]

    def mark_held(self, workspace: Workspace, held: bool) -> None:
        self.set_lock(workspace, "in use" if held else None)

    def lock_reason(self, workspace: Workspace) -> str | None:
        with suppress(FileNotFoundError):
            return (self.entry(workspace) / "locked").read_text("utf-8", "replace").strip()
        return None

    def set_lock(self, workspace: Workspace, reason: str | None) -> None:
        """As `git worktree lock` and `unlock`. A lock that the user set stays."""
        present, file = self.lock_reason(workspace), self.entry(workspace) / "locked"
        if file.parent.is_dir() and (present is None or present.startswith(LOCK_PREFIX)):
            if reason:
                layout.write_line(file, LOCK_PREFIX + reason)
            else:
                file.unlink(missing_ok=True)
