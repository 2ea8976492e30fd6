"""A workspace's branch on the server. A revision property proves which commits are our own."""

import re
from dataclasses import replace
from typing import NamedTuple

from workpen import (
    Branching,
    ConfigError,
    Refused,
    Status,
    UsageError,
    Work,
    Workspace,
    ancestors,
    delete_tree,
)
from workpen_backends.svn import guard, paths, position
from workpen_backends.svn.checkout import check_out
from workpen_backends.svn.position import Position
from workpen_backends.svn.remote import Bases, Start
from workpen_backends.svn.repository import own_branch, stored
from workpen_backends.svn.runner import parse

_MARK = "workpen:workspace"


class Commit(NamedTuple):
    revision: int
    message: str
    mark: str | None

    @property
    def work(self) -> Work:
        return Work("commit", f"r{self.revision} {self.message[:60]}".strip())


class Branches(Bases, Branching):
    shares_branches = True

    def branch_tip(self, workspace: Workspace, name: str) -> str | None:
        """The copy that a restore makes does not count as a move."""
        history = self._history(workspace, name)
        theirs = [commit for commit in history if commit.mark != workspace.id] or history[-1:]
        return str(theirs[0].revision) if theirs else None

    def branch_checkout(self, workspace: Workspace) -> str | None:
        return None  # any number of working copies may be on a branch

    def is_only_copy(self, workspace: Workspace, tip: str) -> bool:
        applied = stored(workspace).get("applied", ())
        return any(work.subject not in applied for work in self.branch_status(workspace).work)

    def make_branch(self, workspace: Workspace) -> bool:
        """Copy what the working copy stands on, so that switching to the branch changes no file."""
        if workspace.branch_state.reused:
            return True
        here, name = Position.of(workspace.path), str(workspace.branch)
        if not here.pins:
            return self._copy(workspace, "Create", here.address, name)
        # Only a working copy can express mixed revisions, and a copy of one includes its edits.
        if "origin" not in stored(workspace):  # it is still being made, so it has none
            return self._copy(workspace, "Create", f"{workspace.path}@", name)
        unedited = workspace.home / "unedited"
        delete_tree(unedited)
        try:
            check_out(self.svn.at(unedited), here, workspace.path, workspace.sparse)
            return self._copy(workspace, "Create", f"{unedited}@", name)
        finally:
            delete_tree(unedited)

    def move_branch(
        self, workspace: Workspace, name: str, old: str | None, new: str | None
    ) -> bool:
        if new:
            revision = max(int(new), stored(workspace).get("renamed", 0))
            source = f"{self.branch_url(workspace)}@{revision}"
            return self._copy(workspace, "Restore", source, name)
        history = self._history(workspace, name)
        moved = any(it.revision > int(old or 0) and it.mark != workspace.id for it in history)
        if moved or not history or history[-1].mark != workspace.id:
            return False
        self._commit(workspace, "Remove", "delete", f"{self.branch_url(workspace, name)}@")
        return True

    def switch_branch(self, workspace: Workspace, name: str) -> None:
        old, url = own_branch(workspace), self.branch_url(workspace, name)
        if old:
            renamed = self._history(workspace, name)[0].revision
            stored(workspace).update({"branch": url, "renamed": renamed})
            if workspace.path.is_dir():
                if Position.of(workspace.path).url == old:
                    position.switch(self.svn.at(workspace.path), "", f"{url}@HEAD")
                guard.install(workspace)
        elif name == workspace.branch:  # which `publish` has just made
            self.enter_branch(workspace, "--ignore-externals")

    def enter_branch(self, workspace: Workspace, *options: str) -> None:
        """Switch to the branch for the first time. The workspace's commits count from its start."""
        url = self.branch_url(workspace)
        created = self._history(workspace, str(workspace.branch))[-1].revision
        position.switch(self.svn.at(workspace.path), "", f"{url}@HEAD", *options)
        stored(workspace).update({"branch": url, "parent": self.origin.url, "created": created})

    def branch_url(self, workspace: Workspace, name: str | None = None) -> str:
        """Beside the workspace's own branch, or for its first one, in the `branches` folder."""
        own, name = stored(workspace).get("branch"), name or str(workspace.branch)
        if own:
            return own.removesuffix(paths.url("", str(workspace.branch))) + paths.url("", name)
        url = paths.url(self._branches_folder(), name)
        if url.startswith(f"{self.origin.url}/"):
            raise ConfigError(
                f"{url} would lie inside the checkout; change svn.branches, or do without a branch"
                " and use `workpen merge`"
            )
        return url

    def require_own_folder(self, workspace: Workspace, name: str) -> None:
        """A branch inside another would be part of that one's files."""
        if {"", ".", ".."} & set(name.split("/")):
            raise UsageError(f"{name!r} is no name for a folder below the branches folder")
        for outer in ancestors(name)[:-1]:
            url = self.branch_url(workspace, outer)
            first = ("--stop-on-copy", "--verbose", "--revision=1:HEAD", "--limit=1")
            log = self.svn.ask("log", *first, f"{url}@HEAD")
            copies = () if log is None else log.iterfind("logentry/paths/path[@copyfrom-path]")
            if any((it.text or "").endswith(f"/{outer}") for it in copies):
                raise UsageError(f"{name} would lie inside the branch {outer}; choose another name")

    def _named(self, base: str) -> Start:
        """A name alone may be a branch's, unless it is a workspace's."""
        try:
            return super()._named(base)
        except UsageError:
            is_name = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", base)
            if not is_name or any(it.name == base for it in self.context.live()):
                raise
            if not (found := self._locate(f"{paths.url(self._branches_folder(), base)}@HEAD")):
                raise
            return Start(found, self.context.source)

    def branch_command(self, workspace: Workspace, tip: str | None) -> str:
        url = self.branch_url(workspace)
        return f"svn copy {url}@{tip} {url}" if tip else f"svn delete {url}"

    def commits(self, workspace: Workspace) -> list[Commit]:
        history = self._history(workspace, str(workspace.branch)) if own_branch(workspace) else []
        return [commit for commit in history if commit.mark is None]

    def branch_status(self, workspace: Workspace) -> Status:
        """The commits that are not merged, if they would go with the branch."""
        if not (made := self.commits(workspace)):
            return Status()
        pending = self.unmerged(workspace, made)
        landed = all(work.subject in stored(workspace).get("applied", ()) for work in pending)
        status = Status(landed=landed, unmerged=0 if landed else len(pending))
        if workspace.branch_state.stays:
            return replace(status, published=not landed)
        return replace(status, work=pending)

    def unmerged(self, workspace: Workspace, commits: list[Commit]) -> list[Work]:
        """Those that the parent lacks, going by its mergeinfo on the server."""
        data = stored(workspace)
        ends = (f"{data['branch']}@", f"{data['parent']}@")
        merged = self.svn.online("mergeinfo", "--show-revs=merged", *ends).text.split()
        return [commit.work for commit in commits if f"r{commit.revision}" not in merged]

    def require_current(self, workspace: Workspace) -> None:
        """Make sure that the working copy shows all that the branch holds."""
        svn, name, url = self.svn.at(workspace.path), workspace.name, stored(workspace)["branch"]
        here = Position.of(svn.folder)
        if here.url != url or any(pin.switched_to for pin in here.pins):
            raise Refused(f"{name} has left its branch; run there: svn switch {url}")
        report = parse(svn.online("status", "--show-updates", "--ignore-externals", "--xml", "."))
        states = report.iter("repos-status")
        if any({state.get("item"), state.get("props")} != {"none"} for state in states):
            raise Refused(f"{name} is behind its branch; run there: svn update")

    def _history(self, workspace: Workspace, name: str) -> list[Commit]:
        """Newest first, back to the branch's creation. Empty if there is no such branch."""
        created = stored(workspace).get("created")
        # A restored branch is a copy of its earlier self, so only a known start can end the log.
        extent = f"--revision=HEAD:{created}" if created else "--stop-on-copy"
        url = self.branch_url(workspace, name)
        answer = self.svn.ask("log", extent, "--with-all-revprops", f"{url}@HEAD")
        return [
            Commit(
                int(entry.attrib["revision"]),
                entry.findtext("msg", "").partition("\n")[0],
                entry.findtext(f"revprops/property[@name='{_MARK}']"),
            )
            for entry in ([] if answer is None else answer)
        ]

    def _copy(self, workspace: Workspace, verb: str, source: str, name: str) -> bool:
        url = self.branch_url(workspace, name)
        is_free = self.svn.ask("info", f"{url}@HEAD") is None  # or svn would copy into it
        if is_free:
            self._commit(workspace, verb, "copy", "--parents", source, f"{url}@")
        return is_free

    def _commit(self, workspace: Workspace, verb: str, command: str, *args: str) -> None:
        message = f"--message={verb} the branch of workspace {workspace.name}"
        mark = f"--with-revprop={_MARK}={workspace.id}"
        self.svn.online(command, message, "--force-log", mark, *args, patient=True)

    def _branches_folder(self) -> str:
        """As set, or else beside the trunk."""
        origin, setting = self.origin, self.context.options["branches"]
        if setting and (not setting.startswith("^/") or ".." in setting.split("/")):
            raise ConfigError(f"svn.branches = {setting!r}: write it like ^/project/branches")
        if setting:
            return paths.url(origin.repository, setting[2:].strip("/"))
        inside = origin.url.removeprefix(origin.repository)
        project = re.match(r"(.*?)/(trunk|branches|tags)(/|$)", inside)
        return f"{origin.repository}{project[1] if project else ''}/branches"
