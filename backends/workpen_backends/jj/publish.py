"""Pushing a workspace's commits under the rules of `jj git push`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from workpen import CommandFailed, Pushed, refusals
from workpen_backends.git_common import publish
from workpen_backends.jj.remote import Remote
from workpen_backends.jj.repository import stored

if TYPE_CHECKING:
    from workpen_backends.jj.changes import JjChanges


class Publisher(publish.Publisher):
    _remote: Remote

    def __init__(self, changes: "JjChanges") -> None:
        super().__init__(changes.workspace, Remote(changes.backend), changes.head)
        self._changes = changes

    def _own_destination(self) -> publish.Destination:
        return publish.Destination(self._remote.require_own(), str(self._workspace.branch))

    def _is_default(self, remote: str, branch: str) -> bool:
        return super()._is_default(remote, branch) or self._remote.trunk == (branch, remote)

    def require_jj_would_push(self) -> None:
        """jj refuses commits that are private, or have conflicts, no description or no author."""
        named = f"--named=workpen-{self._workspace.id}-trial={self._head}"
        try:
            self._changes.draft.jj(
                "git", "push", "--dry-run", f"--remote={self._remote.own}", named
            )
        except CommandFailed as error:
            raise refusals.not_published(str(error)) from None

    def _send(self, remote: str, branch: str) -> str:
        """As under jj, no git hook runs here."""
        self.require_jj_would_push()
        if (own := self._changes.own).jj.setting("git.sign-on-push") == "true":
            own.update()
            (head,) = own.jj.log(self._head)
            own.jj("sign", f"-r=remote_bookmarks()..{head.id} & mutable() & mine() ~ signed()")
            (self._head,) = own.jj.ids(f"change_id({head.change}) & ::@")
        return self._remote.push(self._git, remote, self._head, branch, "--no-verify", env={})

    def _on_server(self, remote: str, branch: str) -> str:
        self._remote.fetch_branch(remote, branch)
        return f"{branch}@{remote}"

    def _pushed(self, link: str | None) -> Pushed:
        pushed = super()._pushed(link)
        if self._request:
            self._remote.note_request(self._request)
        self._changes.backend.import_refs()
        stored(self._workspace)["pushed"] = self._head if self._changes.lineage.own else None
        return pushed

    def _messages(self) -> Iterable[str]:
        return (it.description for it in reversed(self._changes.lineage.own))

    def _followed(self) -> Iterable[str]:
        return [*stored(self._workspace).get("followed", ()), *(self._remote.trunk or ())[:1]]
