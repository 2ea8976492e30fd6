"""Making a jj workspace, and the settings that keep its agent off other people's commits."""

import json
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from workpen import (
    CommandFailed,
    Cone,
    UsageError,
    Workspace,
    batches,
    mirror,
    refusals,
    request_number,
    require_carriable,
    write_atomically,
)
from workpen_backends.git_common import ignores
from workpen_backends.git_common.requests import Requests, StoredRequest, take_if_named
from workpen_backends.jj import layout
from workpen_backends.jj.checkout import Checkout
from workpen_backends.jj.remote import UPSTREAM, Remote
from workpen_backends.jj.repository import TURN, JjRepository, Stored, note_base, stored
from workpen_backends.jj.runner import ROOT, Jj, fileset

_MARK = ".jj/workpen-id"
_WRAPPER = Path(__file__).with_name("wrapper.sh")
_IMMUTABLE = 'revset-aliases."immutable_heads()"'


class Create(JjRepository):
    _request: StoredRequest | None = None

    def resolve(self, base: str) -> str:
        if request_number(base) is not None:
            self._request = Remote(self).fetch_request(base)
            return self._request["head"]
        here = self._here()
        if here is None and base == "head":
            raise UsageError("jj does not know this git worktree's commit; give a branch as --base")
        return self.find_commit(here or self.checkout(None), base)

    def _here(self) -> Checkout | None:
        """Where the command was started. None in a git worktree."""
        for folder in (self.context.start, *self.context.start.parents):
            if (folder / ".jj/repo").exists() and layout.repository_of(folder) == self.folder:
                return self.checkout_at(folder)
            if (folder / ".git").is_file():
                return None
        return self.checkout(None)

    def find_commit(self, checkout: Checkout, revision: str) -> str:
        """`head` and `@` mean those of `checkout`."""
        if revision == "fresh" and (tip := Remote(self).fresh()):
            return tip
        is_head = revision in ("fresh", "head")
        found = checkout.top.parents if is_head else self._find(checkout, revision)
        if len(found) != 1:
            raise UsageError(f"{revision!r} is {len(found)} commits; give a revision that is one")
        if found[0] == ROOT:
            raise UsageError(f"{revision!r} has no commit yet; make one with: jj commit")
        if not is_head and self.reader.ids(f"{found[0]} & working_copies()"):
            raise UsageError(
                f"{revision!r} is a working copy, which changes with each edit; give its parent,"
                " or use --carry"
            )
        return found[0]

    def _find(self, checkout: Checkout, revision: str) -> list[str]:
        if not checkout.top.change and re.search(r'(?<![\w"])@', revision):
            raise UsageError(
                f"git has moved {checkout.name} since jj last looked, so @ is out of date;"
                " run there: jj status"
            )
        self._import_users_refs()
        try:
            return checkout.jj.without_snapshot.ids(revision)
        except CommandFailed as error:
            raise UsageError(f"{revision!r} is no revision here: {error}") from None

    def _import_users_refs(self) -> None:
        if self.colocation.is_on:
            self.import_refs()

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        if workspace.branch_state.is_chosen:
            self._import_users_refs()
        ref = f"refs/heads/{workspace.branch}"
        if self.git("check-ref-format", ref, ok=(0, 1)).status:
            if workspace.branch_state.is_chosen:
                raise UsageError(f"git does not allow a branch named {workspace.branch!r}")
            workspace.branch = f"workpen-{workspace.id}"
        name = f"{workspace.name}-{workspace.id[:8]}"
        workspace.data.update(Stored(name=name, bases=[], landed=[]))
        if (request := self._request) and take_if_named(workspace, request):
            base_tip = Requests(Remote(self)).base_tip(request)
            workspace.fork = self.fork_point(request["head"], base_tip)

    def fork_point(self, tip: str, other: str | None = None) -> str:
        """Where `tip` leaves the default branch's history, and the `other` commit's."""
        lines = f"({UPSTREAM} | {other or 'none()'})"
        return next(iter(self.reader.ids(f"heads(::{tip} & ::{lines}) ~ root()")), tip)

    def create(self, workspace: Workspace) -> None:
        workspace.path.mkdir()
        add_workspace(self.outside, stored(workspace)["name"], workspace.path, workspace.base)
        self.relink(workspace)
        (workspace.path / _MARK).write_text(workspace.id)
        cone = Cone.of(workspace.sparse)
        files = self.trees.files_in(workspace.base, cone.above) if workspace.sparse else ["."]
        check_out(Jj(workspace.path), [*cone.whole, *files])  # the long part needs no turn

    def finish(self, workspace: Workspace) -> None:
        """All workspaces share the commits, and `jj squash` would amend the one below."""
        (fork,) = self.reader.log(workspace.fork)
        note_base(workspace, fork, workspace.requested)
        # jj moves any workspace off a commit that is immutable, so none may be included.
        theirs = f"((working_copies() ~ @)- | change_id({fork.change})) ~ working_copies()::"
        _set(workspace, _IMMUTABLE, f"({self.reader.setting(_IMMUTABLE)}) | ({theirs})")
        self._install_wrapper(workspace.home / "bin")
        if workspace.path.is_relative_to(self.context.source):
            self._hide_from_git(workspace.path.relative_to(self.context.source))

    def _install_wrapper(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "turn").symlink_to(os.path.relpath(self.context.state / f"{TURN}.lock", folder))
        write_atomically(folder / "jj", _WRAPPER.read_bytes(), 0o700, flush=True)

    def _hide_from_git(self, path: Path) -> None:
        """jj passes over a workspace inside the main checkout, but `git add` would not."""
        file = self.git.git_dir / "info/exclude"
        rule = f"{ignores.literal(path.as_posix())}/\n"
        file.parent.mkdir(exist_ok=True)
        with file.open("a+", errors="surrogateescape") as rules:
            rules.seek(0)
            if rule not in rules:
                rules.write(f"\n{rule}")

    def leave_untracked(self, workspace: Workspace, paths: Sequence[str]) -> None:
        if paths:
            tracked = Jj(workspace.path).setting("snapshot.auto-track")
            _set(workspace, "snapshot.auto-track", f"({tracked}) ~ {fileset(paths)}")

    ignore_links = leave_untracked

    def carry(self, workspace: Workspace, skip: Collection[str]) -> None:
        here = self._here()
        assert here  # it has given the base
        if here.outdated:
            raise refusals.busy(here.name, "a rewrite from elsewhere", "jj workspace update-stale")
        conflicts = [f"a conflict in {path}" for path in here.top.conflicts]
        require_carriable(workspace, here.name, here.head, conflicts)
        files = (it for it in here.untracked() if not (here.path / it).is_dir())
        paths = {*here.changed, *files} - set(skip)
        mirror(here.path, workspace.path, paths)
        self.checkout(workspace).track(here.changed & paths)

    def recognises(self, workspace: Workspace) -> bool:
        mark = workspace.path / _MARK
        return mark.is_file() and mark.read_text() in (workspace.id, "")  # emptied by a power cut

    def relink(self, workspace: Workspace) -> None:
        if (workspace.path / ".jj").is_dir():
            layout.link(workspace.path, self.folder)
            file = Jj(workspace.path)("config", "path", "--workspace").text
            stored(workspace)["settings_file"] = file


def add_workspace(jj: Jj, name: str, folder: Path, commit: str) -> None:
    """Without files. Newer releases would make it a git worktree too, unless told not to."""
    options = (f"--name={name}", "--sparse-patterns=empty", "--config=git.colocate=false")
    jj("workspace", "add", *options, "-r", commit, folder)


def check_out(jj: Jj, paths: Collection[str]) -> None:
    for batch in batches(paths):
        jj("sparse", "set", *(f"--add={path}" for path in batch))


def _set(workspace: Workspace, key: str, value: str) -> None:
    """Not by `jj config set`, because a value may be too long for a command line."""
    file = Path(stored(workspace)["settings_file"])
    lines = file.read_text("utf-8").split("\n") if file.exists() else []
    others = (line for line in lines if line and not line.startswith(f"{key} = "))
    # At the top, where no table that the agent has added can take it in.
    text = "\n".join([f"{key} = {json.dumps(value, ensure_ascii=False)}", *others, ""])
    file.write_text(text, "utf-8")
