"""The default remote: where its main line stands, and pushing a bookmark to it."""

from workpen import STALL, CommandFailed, ServerErrors, failure, redact
from workpen_backends.hg import layout, shares
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import Hg, nodes

_PROGRESS = {
    "progress.assume-tty": "true",
    "progress.disable": "false",
    "progress.delay": "1",
    "progress.refresh": "1",
}

_ERRORS = ServerErrors(
    # hg words a certificate or host key that it does not trust like a failure to connect.
    unreachable=r"(?s)\A(?!.*(?i:certificate|host key verification)).*(abort: error: |timed out"
    r"|Connection (refused|reset|closed)|Broken pipe|HTTP Error 50[234]|stream ended unexpectedly"
    r"|HTTP request error|no suitable response|closed connection|bad HTTP status|IncompleteRead)",
    denied=r"authorization (failed|required)|HTTP Error 40[13]|Permission denied \(",
    login_advice="The remote wants a valid user name and password: see `hg help config.auth`",
)


class Remote:
    def __init__(self, repository: HgRepository) -> None:
        self._repository = repository
        self._hg = repository.hg

    @property
    def push_location(self) -> str | None:
        names = ("paths.default:pushurl", "paths.default-push", "paths.default")
        return next(filter(None, map(self._hg.config.get, names)), None)

    def fresh(self) -> str | None:
        """The tip of the main line: the `@` bookmark, or else the `default` branch."""
        if not self._hg.config.get("paths.default"):
            return None
        repository = self._repository
        tip = repository.context.refresh(self._fetch) or repository.context.last_known_tip
        if tip := self._hg.node(nodes([tip])):
            return tip
        ours = {name: [node] for name, node in repository.owner.bookmarks().items()}
        public = f"public() and branch('re:^default$') - {repository.agents_commits(ours)}"
        return self._hg.node(public)

    def _fetch(self) -> str | None:
        found = self.look_up("@") or self.look_up("default")
        if found is None:
            return None
        tip, *bookmarks = found
        if "@" not in bookmarks and not self._repository.forks.keys().isdisjoint(bookmarks):
            return self._fetch_around_agents()
        if not self._hg.node(nodes([tip])):
            self._pull("--rev", tip)
        return tip

    def _fetch_around_agents(self) -> str | None:
        """A published workspace has become the branch's tip: find the newest commit beside it."""
        heads, bookmarks = self._pull("--branch", "default")
        on_remote = f"::{nodes(heads)} and branch('re:^default$')"
        return self._hg.node(f"{on_remote} - {self._repository.agents_commits(bookmarks)}")

    def look_up(self, name: str, location: str = "default") -> list[str] | None:
        """The node that the remote knows by this name, followed by that node's bookmarks."""
        args = ("identify", f"--rev={name}", "--template", r"{node}\0{bookmarks % '{bookmark}\0'}")
        try:
            with _ERRORS.explained():
                return self._hg(*args, location, stall=STALL).fields
        except CommandFailed as error:
            if "unknown revision" in error.stderr:
                return None
            raise

    def _pull(self, *args: str) -> tuple[set[str], dict[str, set[str]]]:
        """Return the remote's default heads and bookmarks. The user's bookmarks stay put."""
        config = _PROGRESS | self._hg.hooks_off("changegroup", "incoming", "post-pull")
        with shares.scratch(self._repository, "pull") as share:
            with _ERRORS.explained():
                share.alone("pull", *args, config=config, stall=STALL)
            heads = layout.seen_on_remote(share.root, "branches").get("default", set())
            return heads, layout.seen_on_remote(share.root, "bookmarks")

    def push(self, share: Hg, bookmark: str, tip: str) -> str:
        """Return where it went.

        hg also advances every other bookmark that it finds on the way, `@` among them. Without
        the share extension it sees only the share's own copy of the bookmarks, so we write that.
        """
        layout.write(share.root / ".hg/bookmarks", f"{tip} {bookmark}\n")
        config = _PROGRESS | {"extensions.share": "!"}
        args = ("push", f"--bookmark={bookmark}")
        with _ERRORS.explained():
            result = share.alone(*args, config=config, ok=None, stall=STALL)
            if "push creates new remote branches" in result.stderr:
                advice = "To create it, run there: hg phase --draft . && hg push --new-branch -r ."
                raise CommandFailed(f"{failure('hg push', result)}\n{advice}", result.stderr)
            # With no commit to send, `hg push` exits with 1 even though it has moved the bookmark.
            if result.status and not (result.status == 1 and "no changes found" in result.stderr):
                raise failure("hg push", result)
        return redact(str(self.push_location))
