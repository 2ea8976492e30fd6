"""The default remote. What is pulled from it goes into a mirror, never into the user's store."""

from functools import cached_property

from workpen import CommandFailed, ServerErrors, Unreachable, failure, read_json, write_json
from workpen_backends.hg import clones, layout, settings
from workpen_backends.hg.repository import HgRepository
from workpen_backends.hg.runner import Hg, nodes, on_branch

_PROGRESS = {
    "progress.assume-tty": "true",
    "progress.disable": "false",
    "progress.delay": "1",
    "progress.refresh": "1",
}

_CONNECTION = ("auth.", "host", "http", "schemes.", "ui.remotecmd", "ui.ssh", "web.cacerts")
"""The beginnings of the settings that say how to reach a server."""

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
        self._context, self._hg = repository.context, repository.hg
        self._mirror = self._hg.at(self._context.state / "mirror")
        self._tips_file = self._context.state / "tips.json"
        self._published_file = self._context.state / "published.json"
        self._found: dict[str, Hg] = {}
        self.outage: Unreachable | None = None
        """Once the remote has failed to answer, `tip` does not wait for it again."""

    @cached_property
    def push_location(self) -> str | None:
        names = ("paths.default:pushurl", "paths.default-push", "paths.default")
        return next(filter(None, map(self._hg.config.get, names)), None)

    def mirror(self) -> list[Hg]:
        """The mirror, if there is one. It is made when the remote first gets ahead of the user."""
        return [self._mirror] if layout.requirements(self._mirror.root) else []

    def known_tips(self) -> dict[str, str | None]:
        """The last answer for each name that was asked for. None if the remote lacked it."""
        return dict(read_json(self._tips_file, {}))

    def tip(self, name: str) -> tuple[Hg, str] | None:
        """Where a branch stands on the remote, with a repository that has that commit.

        In an outage this is the last known tip, or else the branch's newest public commit.
        """
        if not self._hg.config.get("paths.default"):
            return None
        if not self.outage:
            self._context.refresh(lambda: self._fetch_or_note_outage(name), name)
        tip = self.known_tips().get(name, "")
        if tip is None:
            return None
        if tip and (holder := self._holder(tip)):
            return holder, tip
        marks = {mark: {node} for mark, node in layout.bookmarks(self._hg.root).items()}
        tip = self._hg.node(f"public() and {on_branch(name)} - {self._published(name, marks)}")
        return (self._hg, tip) if tip else None

    def _fetch_or_note_outage(self, name: str) -> str | None:
        try:
            return self._fetch(name)
        except Unreachable as error:
            self.outage = error
            raise

    def _fetch(self, name: str) -> str | None:
        tip = self._fetch_main_bookmark() if name == "default" else None
        if not tip and (found := self.look_up(name)):
            tip, *bookmarks = found
            if name not in bookmarks and not self._forks.keys().isdisjoint(bookmarks):
                tip = self._fetch_around_agents(name)
            elif not self._holder(tip):
                self._pull("--rev", tip)
        write_json(self._tips_file, self.known_tips() | {name: tip})
        return tip

    def _fetch_main_bookmark(self) -> str | None:
        """`@` marks the main line where the default branch has several heads."""
        if not (found := self.look_up("@")):
            return None
        if not self._holder(found[0]):
            self._pull("--rev", found[0])
        holder = self._holder(found[0])
        return holder.node(f"id({found[0]}) and {on_branch('default')}") if holder else None

    def _fetch_around_agents(self, branch: str) -> str | None:
        """A published bookmark has become the branch's tip: find the newest commit beside it."""
        self._pull("--branch", branch)
        heads = layout.seen_on_remote(self._mirror.root, "branches").get(branch, set())
        published = self._published(branch, layout.seen_on_remote(self._mirror.root, "bookmarks"))
        return self._mirror.node(f"::{nodes(heads)} and {on_branch(branch)} - {published}")

    def _holder(self, node: str) -> Hg | None:
        places = (self._hg, *self.mirror())
        if node not in self._found and (
            holder := next((it for it in places if it.has(node)), None)
        ):
            self._found[node] = holder
        return self._found.get(node)

    @property
    def _forks(self) -> dict[str, str]:
        """The bookmarks that workspaces have, or have left on the remote, and where each began."""
        return dict(read_json(self._published_file, {})) | self._context.forks

    def was_published(self, name: str) -> bool:
        return name in read_json(self._published_file, {})

    def note_published(self, name: str, fork: str) -> None:
        """It outlives its workspace on the remote, and `fresh` must go on avoiding it."""
        with self._context.lock():
            write_json(self._published_file, read_json(self._published_file, {}) | {name: fork})

    def _published(self, branch: str, bookmarks: dict[str, set[str]]) -> str:
        """A revision set of what only the workspaces' bookmarks among these lead to."""
        forks = self._forks
        tips = nodes(node for name in forks for node in bookmarks.get(name, ()))
        main_line = {*forks.values(), self.known_tips().get(branch), *self._hg.parents()}
        return f"only({tips}, {nodes(main_line)})"

    def look_up(self, name: str, location: str = "default") -> list[str] | None:
        """The node that the remote knows by this name, followed by that node's bookmarks."""
        args = ("identify", f"--rev={name}", "--template", r"{node}\0{bookmarks % '{bookmark}\0'}")
        try:
            with _ERRORS.explained():
                return self._hg(*args, location, stall=self._context.timeout).fields
        except CommandFailed as error:
            if "unknown revision" in error.stderr:
                return None
            raise

    def _pull(self, *args: str) -> None:
        """The caller holds the fetch lock."""
        mirror, tips = self._mirror, set(filter(None, self.known_tips().values()))
        if not self.mirror() or len(self._hg.log(nodes(tips))) == len(tips):
            # The user has caught up, so starting again from their store saves disk and downloads.
            (mirror.root / ".hg/requires").unlink(missing_ok=True)
            clones.make(self._hg, mirror.root)
        else:
            settings.configure(self._hg, mirror.root, secret=True)
            if (mirror.root / ".hg/store/journal").exists():
                mirror("recover")
        config = _PROGRESS | self._hg.hooks_off("changegroup", "incoming", "post-pull")
        with _ERRORS.explained():
            mirror.alone("pull", *args, config=config, stall=self._context.timeout)

    def keeps_topics(self) -> bool:
        """Whether the server knows topics, and leaves them drafts. A public commit has no topic."""
        # hg reads none of the repository's own settings for this command.
        config = {k: value for k, value in self._hg.config.items() if k.startswith(_CONNECTION)}
        with _ERRORS.explained():
            said = self._hg(
                "debugcapabilities",
                str(self.push_location),
                config=config,
                stall=self._context.timeout,
            )
        return not {"ext-topics-publish=auto", "ext-topics-publish=none"}.isdisjoint(
            said.text.split()
        )

    def outgoing(self, clone: Hg, tip: str) -> list[str]:
        """The commits up to `tip`, which is not secret, that the remote lacks. Oldest first."""
        args = ("outgoing", "--quiet", "--rev", tip, "--template", r"{node}\0")
        with _ERRORS.explained():
            return clone.log(
                f"sort({nodes(clone(*args, ok=(0, 1), stall=self._context.timeout).fields)})"
            )

    def push(self, clone: Hg, *args: str) -> None:
        """A server is silent while its hooks run, so the caller first sees that it answers."""
        with _ERRORS.explained():
            result = clone.alone("push", *args, config=_PROGRESS, ok=None)
            # With no commit to send, `hg push` exits with 1 even though it has moved a bookmark.
            if result.status and not (result.status == 1 and "no changes found" in result.stderr):
                raise failure("hg push", result)
