"""Workspaces as one client uses them. Both the hooks and the plugin call this."""

import os
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from workpen.backend import names
from workpen.claude import briefing, local_setup, places, settings
from workpen.claude.client import Client, is_session_title
from workpen.claude.ledger import Ledger
from workpen.config.settings import Settings
from workpen.errors import (
    ConfigError,
    InUse,
    NotFound,
    Refused,
    UsageError,
    WorkpenError,
    log,
    warning_on_failure,
)
from workpen.manager import Workspaces
from workpen.model import Process, Workspace

_SUBAGENT = re.compile(r"agent-a[0-9a-f]{16}")
_REQUEST = re.compile(r"pr-([1-9][0-9]{0,11})")
_OPTIONS = {"base": "baseRef", "sparse": "sparsePaths", "symlink": "symlinkDirectories"}


class Session:
    def __init__(self) -> None:
        self.client = Client.calling()
        self.ledger = Ledger(places.ledger())

    @property
    def helpers(self) -> Container[int]:
        return self.client.family if self.client else ()

    def enter(
        self,
        folder: Path,
        name: str,
        *,
        for_subagent: bool = False,
        worktree: Mapping[str, Any] | None = None,
    ) -> Workspace:
        """Make the workspace, or take it as it stands, and hold it.

        `worktree` is the client's table of settings of that name, if the event carries it.
        """
        workspaces, for_subagent = Workspaces(folder), for_subagent or is_subagent_name(name)
        if worktree is None:
            worktree = settings.table(settings.layers(workspaces.source, self.client), "worktree")
        options = _options(workspaces.source, worktree)
        if request := _REQUEST.fullmatch(name):  # the client passes `#12` on as `pr-12`
            options["base"] = f"#{request[1]}"
        workspace = workspaces.create(
            _adopted(workspaces, name) or name,
            reuse=True,
            ephemeral=for_subagent or (not request and self._is_not_the_users(name)),
            **self._as_owner(for_subagent),
            **options,
        )
        try:
            if checkout := git_checkout_around(workspace.path):
                raise ConfigError(misplaced(workspace.path.parent, checkout))
            self._hand_over(workspaces, workspace, for_subagent)
        except (ConfigError, OSError):
            workspaces.release(workspace)
            workspaces.withdraw(workspace)
            raise
        return workspace

    def _is_not_the_users(self, name: str) -> bool:
        """When in doubt we take the name for the user's, so that the workspace is never swept."""
        is_models = "model-names" in self.ledger.facts
        return is_models or bool(self.client and self.client.has_made_up(name))

    def _as_owner(self, for_subagent: bool = False) -> dict[str, Any]:
        if not self.client:
            return {}
        title = f"a subagent of {self.client.title}" if for_subagent else self.client.title
        return {"owner_pid": self.client.pid, "owner_name": title}

    def _hand_over(self, workspaces: Workspaces, workspace: Workspace, for_subagent: bool) -> None:
        self.ledger.holds.put(workspace.id, str(workspace.path))
        self.ledger.export(workspace)
        if workspace.is_new:
            self.ledger.unannounced.put(workspace.id)
        if for_subagent:
            self.ledger.pending.drop(workspace.name)
        else:  # a subagent uses the setup that its session has loaded
            with warning_on_failure(f"{workspace.name} lacks some of your setup for Claude Code"):
                local_setup.provide(workspaces, workspace)

    def hold(self, workspace: Workspace) -> None:
        """Take a workspace that the client has gone into without asking us. Raises `InUse`."""
        workspaces = Workspaces(workspace.source)
        try:
            workspace = workspaces.create(workspace.name, reuse=True, **self._as_owner())
        except InUse:
            if self.rival_for(workspace):
                raise
            self.ledger.export(workspace)
        else:
            self._hand_over(workspaces, workspace, False)

    def take_over(self, workspace: Workspace) -> None:
        """A session that moves to the background leaves its old process running, with the hold."""
        workspaces = Workspaces(workspace.source)
        if (holder := workspaces.status(workspace).holder) and is_session_title(holder.name):
            workspaces.release(workspace, owner_pid=holder.pid)
        self.hold(workspace)

    def release_all_but(self, here: Workspace | None) -> None:
        """End this client's holds, apart from those on `here` and on its subagents' workspaces."""
        for path in self.ledger.holds.all().values():
            workspace = quietly_around(Path(path))
            if workspace and workspace != here and not is_subagent_name(workspace.name):
                self.release(workspace)

    def rival_for(self, workspace: Workspace) -> Process | None:
        """Who else holds it. What has started the client, such as `workpen run`, is no rival."""
        holder = Workspaces(workspace.source).status(workspace).holder
        return None if holder and self.client and holder.pid in self.client.lineage else holder

    def remove(self, workspace: Workspace, *, discard: bool = False) -> None:
        """`discard` gives up the work, but not while another process works in the folder."""
        workspaces = Workspaces(workspace.source)
        if discard:
            discard = all(user.pid in self.helpers for user in workspaces.status(workspace).users)
        workspaces.remove(workspace, force=discard, disregard=self.helpers)
        self.ledger.holds.drop(workspace.id)

    def release(self, workspace: Workspace) -> None:
        """End this client's hold, and nobody else's."""
        if self.client and workspace.id in self.ledger.holds:
            Workspaces(workspace.source).release(workspace, owner_pid=self.client.pid)
            self.ledger.holds.drop(workspace.id)

    def finish(self, workspace: Workspace) -> str | None:
        """Remove a subagent's workspace, or else release it and say why it stays."""
        try:
            status = Workspaces(workspace.source).status(workspace)
            if status.is_unmerged and not status.holds_work:  # safe, but the lead may want to merge
                raise Refused(f"to merge it, run: workpen merge {names.argument(workspace.name)}")
            self.remove(workspace)
        except Refused as refusal:
            self.release(workspace)
            return f"workpen kept {workspace.path}\n{refusal}"
        except WorkpenError:
            self.release(workspace)
            raise
        if is_subagent_name(workspace.name):
            self.ledger.pending.put(workspace.name, briefing.removed(workspace))
        return None

    def end(self) -> None:
        for held, path in self.ledger.holds.all().items():
            with warning_on_failure(f"{path} is kept"), suppress(NotFound):
                self._leave(held, Path(path))
        self.ledger.close()

    def _leave(self, held: str, path: Path) -> None:
        workspace = Workspaces.around(path)
        if not workspace or workspace.id != held:
            return
        if not (workspace.ephemeral and is_subagent_name(workspace.name)):
            self.release(workspace)
        elif why := self.finish(workspace):
            log.warning("%s", why)


def quietly_around(path: Path) -> Workspace | None:
    """Bad settings in a repository must not disturb a session that does not use workpen."""
    with suppress(WorkpenError, OSError):
        return Workspaces.around(path)
    return None


def quietly_open(folder: Path) -> Workspaces | None:
    """None outside a repository, and where its settings are bad."""
    with suppress(UsageError):
        return Workspaces(folder)
    return None


def known_names(folder: Path) -> Iterator[str]:
    """The workspaces' names in the repository around `folder`, those in the trash last."""
    if workspaces := quietly_open(folder):
        yield from (workspace.name for workspace in workspaces)
        yield from (entry.name for entry in workspaces.trash())


def is_subagent_name(name: str) -> bool:
    return bool(_SUBAGENT.fullmatch(name))


def undo(workspace: Workspace) -> str:
    return f"to undo, run: workpen restore {names.argument(workspace.name)}"


def git_checkout_around(path: Path) -> Path | None:
    """For a folder that is not git's, the checkout that makes the client refuse it."""
    if os.path.lexists(path / ".git"):
        return None
    return next((folder for folder in path.parents if os.path.lexists(folder / ".git")), None)


def misplaced(root: Path, checkout: Path) -> str:
    return (
        f"Claude Code refuses workspaces in {root}, because they are not git's and lie in the git"
        f" checkout {checkout}; set `root` in .workpen.toml to a folder outside it"
    )


def _adopted(workspaces: Workspaces, name: str) -> str | None:
    """Our name for the worktree that the client itself once made under this one, if it did."""
    path = workspaces.source / ".claude/worktrees" / names.folder(name)
    if not (path / ".git").is_file() or name in workspaces:
        return None
    return workspaces.adopt(path).name


def _options(source: Path, worktree: Mapping[str, Any]) -> dict[str, Any]:
    """The client's settings fill in what workpen's own leave at the default."""
    own = Settings(source, {})
    options = {
        option: worktree[key]
        for option, key in _OPTIONS.items()
        if key in worktree and own.lookup(option)[1] == "default"
    }
    if options.get("base", "fresh") not in ("fresh", "head"):
        raise ConfigError(
            f"Claude Code's worktree.baseRef is {options['base']!r}; set it to fresh or head"
        )
    return options
