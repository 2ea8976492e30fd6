"""Finding the work in a git worktree, whatever its configuration and index flags would hide."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from workpen import Status, Work, Workspace, children, in_parallel
from workpen_backends.git import layout, status, submodules, tracked
from workpen_backends.git.history import History, Reflog, only_in
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import LOCK_PREFIX, GitRepository
from workpen_backends.git.runner import Git
from workpen_backends.git_common.operations import under_way


class Inspect(GitRepository):
    def inspect(self, workspace: Workspace) -> Status:
        entry, present = self.entry(workspace), workspace.path.is_dir()
        if present and not os.access(workspace.path, os.R_OK | os.X_OK):
            return Status.unknown(f"there is no permission to read {workspace.path}")
        if present and (layout.read_link(workspace.path) != entry or not entry.is_dir()):
            return Status.unknown("the folder has lost its link to the repository (its .git file)")
        if not present and (moved := self.listed_at(workspace)):
            return Status.unknown(f"the folder was moved to {moved}")

        parts: list[Callable[[], Status]] = [partial(self._history, workspace)]
        if present:
            git = self.inside(workspace)
            parts += [partial(_as_status, check, git) for check in _FILE_CHECKS]
        found = in_parallel(lambda part: part(), parts)
        work = [item for part in found for item in part.work]
        work += operations(entry)
        for module in submodules.absorbed(entry):
            where = module.relative_to(entry / "modules").as_posix()
            work += _nested_history(Git(module, module), where)
        reason = self.lock_reason(workspace)
        if reason is not None and not reason.startswith(LOCK_PREFIX):
            work.append(Work("lock", f"git worktree lock {reason}".strip()))
        return replace(found[0], work=list(dict.fromkeys(work)))

    def learn_of_pushes(self, workspace: Workspace) -> bool:
        remote = Remote(self)
        if all(map(remote.notes_pushes, remote.urls)) or not self.entry(workspace).is_dir():
            return False
        reflog = Reflog(self.refs_of(workspace))
        branches = set(filter(None, [workspace.branch, reflog.branch]))
        revisions = (*reflog.tips, f"refs/heads/{workspace.branch}", f"^{workspace.fork}")
        own = set(self.git("rev-list", "--ignore-missing", *revisions, "--").text.split())
        self.pushed = [
            commit
            for name in {remote.push_target(branch) for branch in branches or ["HEAD"]}
            if not remote.notes_pushes(name)
            for commit in remote.find_pushed(name, branches, own)
        ]
        return bool(self.pushed)

    def _history(self, workspace: Workspace) -> Status:
        entry = self.entry(workspace)
        main, head, tip, stash = self.git.commits(
            "HEAD", f"worktrees/{entry.name}/HEAD", f"refs/heads/{workspace.branch}", "refs/stash"
        )
        history, branch = History(self, workspace, main), [tip] if tip else []
        if not entry.is_dir():
            return Status(history.at_risk(branch))
        reflog = Reflog(self.refs_of(workspace), head)
        work = history.at_risk([*branch, *reflog.tips])
        made = (reflog.committed or workspace.fork != workspace.base) and reflog.head
        is_new = reflog.head != workspace.fork
        landed = made and is_new and not work and history.has_landed([*branch, *reflog.tips[:1]])
        stashes = self._stashes(workspace, reflog) if stash else ()
        found = Status([*work, *stashes], landed=bool(landed), branch=reflog.branch)
        if main and head == main:
            found = replace(found, behind=0)
        if names := sorted(reflog.checked_out - {reflog.branch, workspace.branch}):
            tips = self.git.commits(*(f"refs/heads/{name}" for name in names))
            own = {name: it for name, it in zip(names, tips, strict=True) if it in reflog.made}
            left = [name for name, it in own.items() if not history.has_landed([str(it)])]
            found = replace(found, other_branches=left)
        if made and is_new and not landed:
            unmerged, published = history.unmerged(str(reflog.head))
            found = replace(found, unmerged=unmerged, published=published)
        return found

    def _stashes(self, workspace: Workspace, reflog: Reflog) -> Iterator[Work]:
        """All worktrees share one list, so we go by each stash's branch, parent and time."""
        listing = self.git("log", "--walk-reflogs", "--format=%h %ct %P%x00%gs", "refs/stash", "--")
        visited = {commit for commit, _ in reflog.moves}
        for line in filter(None, listing.text.split("\n")):
            facts, _, subject = line.partition("\0")
            stash, made, parent, *_ = facts.split()
            on = re.match(r"(?:WIP on|On) ([^:]+):", subject)
            branch = on[1] if on else None
            if branch in (None, "(no branch)"):
                is_ours = parent in reflog.made or (parent in visited and bool(reflog.checked_out))
            else:
                is_ours = branch in (workspace.branch, *reflog.checked_out) and parent in visited
            if is_ours and int(made) >= int(workspace.created):
                yield Work("shelf", f"the stash {stash} ({subject})")


def operations(git_dir: Path) -> list[Work]:
    return [Work("operation", f"a {it}") for it in under_way(git_dir)]


def _as_status(check: Callable[[Git], Iterator[Work]], git: Git) -> Status:
    return Status(list(check(git)))


def _visible(git: Git) -> Iterator[Work]:
    found = status.read(git)
    untouched = status.falsely_modified(git, found)
    for code, path, _ in found:
        if code == "??":
            yield Work("untracked", path.rstrip("/"))
        elif code == "!!":
            if path.endswith("/") and os.path.lexists(git.folder / path / ".git"):
                yield from _nested(git.folder, path.rstrip("/"))
        elif "U" in code or code in ("AA", "DD"):
            yield Work("operation", f"a conflict in {path}")
        elif path not in untouched:
            if code[0] != " ":
                yield Work("staged", path)
            if code[1] != " ":
                yield Work("changed", path)


def _hidden(git: Git) -> Iterator[Work]:
    """Flagged files, submodules, and repositories in tracked folders: status shows none of it."""
    index, top = tracked.read(git), str(git.folder)
    yield from (Work("changed", path) for path in status.edits_among(git, index.flagged))
    for path in index.folders:
        if os.access(f"{top}/{path}/.git", os.F_OK):
            yield from _nested(git.folder, path)
    for path in index.submodules:
        if os.access(f"{top}/{path}/.git", os.F_OK):
            yield from _nested(git.folder, path)
        else:
            yield from (Work("untracked", f"{path}/{f.name}") for f in children(git.folder / path))


_FILE_CHECKS = (_visible, _hidden)


def _nested(parent: Path, path: str) -> Iterator[Work]:
    folder = parent / path
    if folder.is_symlink():
        return
    git_dir = layout.git_dir(folder)
    if git_dir is None:
        # Tools such as uv leave an empty `.git` file in their caches.
        if (folder / ".git").is_dir() or (folder / ".git").stat().st_size:
            yield Work("unknown", f"{path}/.git is not a readable repository")
        return
    git = Git(folder, git_dir)
    for check in _FILE_CHECKS:
        yield from (work._replace(subject=f"{path}/{work.subject}") for work in check(git))
    yield from (Work(work.kind, f"{work.subject} in {path}") for work in operations(git_dir))
    yield from _nested_history(git, path)


def _nested_history(git: Git, where: str) -> Iterator[Work]:
    """Its refs go with the workspace, so a commit is safe only if a remote has it."""
    assert git.git_dir
    reflog, holders = Reflog(git), ["--remotes"]
    if (git.git_dir / "commondir").exists():  # a worktree: its refs are another repository's
        tips, holders = reflog.tips, ["--branches", "--tags", "--remotes"]
    elif reflog.is_untouched_clone:  # its tag or pinned commit may be on no remote branch
        tips = list(filter(None, git.commits("refs/stash")))
    else:
        refs = git("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash")
        tips = [*refs.text.split(), *reflog.tips]
    for line in only_in(git, tips, submodules.inherited(git), holders):
        yield Work("commit", f"{line} (in {where})")
