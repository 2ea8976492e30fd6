"""Running hg in one checkout, whatever the user's settings do to its output."""

import json
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from workpen import Result, failure, run, traced
from workpen_backends.hg import layout
from workpen_backends.hg.command_server import CommandServer

Config = Mapping[str, str]

_ENVIRONMENT: dict[str, str | None] = {
    "HGPLAIN": "1",  # no aliases, defaults or translations
    "HGPLAINEXCEPT": "progress",  # how a slow transfer shows that it is alive
    "HGENCODING": "UTF-8",
    "HGRCSKIPREPO": None,
    "HG_PENDING": None,  # set when we are called from a hook
    "SSH_ASKPASS_REQUIRE": "never",
}

_SETTINGS = {
    "extensions.share": "",  # the main checkout may be a share with shared bookmarks
    "ui.interactive": "false",
    "ui.relative-paths": "false",
    "ui.quiet": "false",
    "ui.report_untrusted": "false",
    "ui.message-output": "stderr",
    "fsmonitor.mode": "off",
    "progress.assume-tty": "false",
    # HGPLAIN leaves these in force, and each can make a change vanish from a diff.
    **{f"diff.ignore{what}": "false" for what in ("ws", "wsamount", "wseol", "blanklines")},
}

_WITHOUT_REPOSITORY = ("init", "debugcapabilities")


class Hg:
    """One checkout. If its `.hg` is gone, commands fail, and never use an outer repository."""

    def __init__(
        self, root: Path, server: CommandServer | None = None, env: Config | None = None
    ) -> None:
        argv = ["hg", *_flags(_SETTINGS)]
        self.server = server or CommandServer(argv, {**(env or {}), **_ENVIRONMENT})
        self.root = root

    def at(self, root: Path | str) -> "Hg":
        """Another checkout, served by the same process. A relative path starts at this one."""
        return self if self.root / root == self.root else Hg(self.root / root, self.server)

    def __call__(
        self,
        *args: str,
        config: Config | None = None,
        ok: Collection[int] | None = (0,),
        stall: float | None = None,
    ) -> Result:
        label = f"hg {args[0]}"
        with traced(["hg", *args]):
            result = self.server.run(self._arguments(args, config), label, stall)
        if ok is not None and result.status not in ok:
            raise failure(label, result)
        return result

    def alone(self, *args: str, config: Config | None = None, **options: Any) -> Result:
        """In a process of its own, with only the extensions that this checkout asks for."""
        argv = ["hg", *self._arguments(args, config)]
        return run(argv, env=_ENVIRONMENT, label=f"hg {args[0]}", shown=["hg", *args], **options)

    def _arguments(self, args: tuple[str, ...], config: Config | None) -> list[str]:
        # Given a path, -R would read `#` and `$` in it as syntax.
        where = ["--cwd", str(self.root), *(() if args[0] in _WITHOUT_REPOSITORY else ("-R", "."))]
        return [*where, *_flags({**_SETTINGS, **(config or {})}), *args]

    def log(self, revisions: str, template: str = "{node}", *, hidden: bool = False) -> list[str]:
        options = ("--rev", revisions, "--template", template + r"\0", *["--hidden"] * hidden)
        return self("log", *options).fields

    def node(self, revisions: str) -> str | None:
        """The newest of `revisions`, if there is any."""
        return next(iter(self.log(f"max({revisions})")), None)

    def parents(self) -> list[str]:
        return layout.parents(self.root)

    def checked_out(self) -> str:
        """The first parent, which is the null commit before the first update."""
        return (self.parents() or [layout.NULL])[0]

    def has(self, node: str) -> bool:
        return bool(self.log(nodes([node])))

    def pins(self, node: str) -> dict[str, str]:
        """Each subrepository of a commit, with the revision that the commit records for it."""
        substate = self("cat", "--rev", node, "path:.hgsubstate", ok=None).text
        inside = self.root.resolve()
        return {
            path: revision
            for path, revision in layout.parse_substate(substate).items()
            if inside in (self.root / path).resolve().parents
        }

    def is_ancestor(self, older: str, newer: str) -> bool:
        return bool(self.log(f"id({older}) and ::id({newer})"))

    def status(self, *options: str) -> dict[str, str]:
        """Each path with its code, in subrepositories too."""
        entries = self("status", "--subrepos", "--print0", *options).fields
        return {entry[2:]: entry[0] for entry in entries}

    def copies(self, *options: str) -> dict[str, str]:
        """Each copied or renamed file, with its source. By default, those not yet committed."""
        listed = self(
            "status", "--added", "--copies", *options, "--template", r"{path}\0{source}\0"
        )
        return {path: source for path, source in pairs(listed).items() if source}

    def files_of(self, commits: str, keyword: str = "files") -> set[str]:
        template = f"{{{keyword} % '{{file}}\\0'}}"
        listed = self("log", "--rev", commits, "--template", template).fields
        return set(map(layout.without_standin, listed))

    def content(self, node: str, path: str) -> bytes | None:
        """A committed file as a checkout would have it."""
        found = self("cat", "--decode", "--rev", node, *literal([path]), ok=(0, 1))
        return None if found.status else found.stdout

    def commit(self, message: str, *options: str, config: Config | None = None) -> None:
        """That nothing has changed is no failure, but a hook's refusal has the same status."""
        args = ("commit", "--subrepos", f"--message={message}", *options)
        result = self(*args, config=config, ok=(0, 1))
        if result.status and "nothing changed" not in result.text + result.stderr:
            raise failure("hg commit", result)

    @cached_property
    def _settings(self) -> list[dict[str, str]]:
        listing = self("config", "--template", "json").text
        return [item for item in json.loads(listing) if item["source"] != "--config"]

    @cached_property
    def config(self) -> dict[str, str]:
        return {item["name"]: item["value"] for item in self._settings}

    def trusts(self, file: Path) -> bool:
        """Whether hg took any setting from `file`."""
        return any(item["source"].startswith(f"{file}:") for item in self._settings)

    def hooks_off(self, *kinds: str) -> dict[str, str]:
        """Settings that silence the hooks of these kinds; by default, of all."""
        hooks = (name for name in self.config if name.startswith("hooks.") and ":" not in name)
        return {name: "" for name in hooks if not kinds or name.split(".")[1] in kinds}


def nodes(candidates: Iterable[str | None]) -> str:
    """A revision set of those that exist. It never fails on a stripped or hidden one."""
    return "(" + (" + ".join(f"id({node})" for node in candidates if node) or "not all()") + ")"


def on_branch(name: str) -> str:
    """A revision set of a named branch's commits. It is empty if there is no such branch."""
    quoted = name.replace("\\", "\\\\").replace("'", "\\'")
    return f"present(branch('literal:{quoted}'))"


def literal(paths: Iterable[str]) -> list[str]:
    return [f"path:{path}" for path in paths]


def pairs(result: Result) -> dict[str, str]:
    """Output in which names and values take turns."""
    fields = result.fields
    return dict(zip(fields[::2], fields[1::2], strict=True))


def _flags(config: Config) -> list[str]:
    return [f"--config={name}={value}" for name, value in config.items()]
