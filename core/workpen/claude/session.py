"""Workspaces as one client uses them. Both the hooks and the plugin call this."""

import os
import re
import shlex
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from workpen.backend import names
from workpen.claude import settings
from workpen.claude.client import Client
from workpen.claude.ledger import Ledger
from workpen.config.settings import Settings
from workpen.errors import (
    ConfigError,
    NameTaken,
    NotFound,
    Refused,
    WorkpenError,
    log,
    warning_on_failure,
)
from workpen.manager import Workspaces
from workpen.model import Workspace

_SUBAGENT = re.compile(r"agent-a[0-9a-f]{16}")
_REQUEST = re.compile(r"pr-([1-9][0-9]{0,11})")
_LOCAL_MEMORY = "CLAUDE.local.md"
_OPTIONS = {"base": "baseRef", "sparse": "sparsePaths", "symlink": "symlinkDirectories"}


class Session:
    def __init__(self, client: Client | None) -> None:
        self.client = client
        self.ledger = Ledger(client) if client else None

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
        workspaces = Workspaces(folder)
        if worktree is None:
            worktree = settings.table(settings.layers(workspaces.source, self.client), "worktree")
        options = _options(workspaces.source, worktree)
        if request := _REQUEST.fullmatch(name):  # the client passes `#12` on as `pr-12`
            options["base"] = f"#{request[1]}"
        try:
            workspace = workspaces.create(
                name,
                reuse=True,
                ephemeral=for_subagent or is_subagent_name(name),
                owner_pid=self.client.pid if self.client else None,
                **options,
            )
        except NameTaken:
            _explain_older_worktree(workspaces.source, name)
            raise
        try:
            self._hand_over(workspace)
        except (ConfigError, OSError):
            workspaces.release(workspace)
            workspaces.withdraw(workspace)
            raise
        return workspace

    def _hand_over(self, workspace: Workspace) -> None:
        if checkout := git_checkout_around(workspace.path):
            raise ConfigError(misplaced(workspace.path.parent, checkout))
        if self.ledger:
            self.ledger.add(workspace)

    def remove(self, workspace: Workspace, *, discard: bool = False) -> None:
        """`discard` gives up the work, but not while another process works in the folder."""
        workspaces = Workspaces(workspace.source)
        if discard:
            discard = all(user.pid in self.helpers for user in workspaces.status(workspace).users)
        workspaces.remove(workspace, force=discard, disregard=self.helpers)
        if self.ledger:
            self.ledger.drop(workspace)

    def release(self, workspace: Workspace) -> None:
        """End this client's hold, and nobody else's."""
        if self.ledger and workspace.id in self.ledger.holds():
            Workspaces(workspace.source).release(workspace)
            self.ledger.drop(workspace)

    def finish(self, workspace: Workspace) -> str | None:
        """Remove a subagent's workspace, or else release it and say why it stays."""
        try:
            self.remove(workspace)
        except Refused as refusal:
            self.release(workspace)
            return f"workpen kept {workspace.path}\n{refusal}"
        except WorkpenError:
            self.release(workspace)
            raise
        return None

    def end(self) -> None:
        if not self.ledger:
            return
        for held, path in self.ledger.holds().items():
            with warning_on_failure(f"{path} is kept"), suppress(NotFound):
                self._leave(held, path)
        self.ledger.close()

    def _leave(self, held: str, path: Path) -> None:
        workspace = Workspaces.around(path)
        if not workspace or workspace.id != held:
            return
        if not (workspace.ephemeral and is_subagent_name(workspace.name)):
            self.release(workspace)
        elif why := self.finish(workspace):
            log.warning("%s", why)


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


def _explain_older_worktree(source: Path, name: str) -> None:
    path = source / ".claude/worktrees" / names.folder(name)
    if (path / ".git").is_file() and not Workspaces.around(path):
        raise NameTaken(
            f"workpen did not make the worktree {path}, and leaves it as it is. Choose another"
            f" name, or to go on there, run: cd {shlex.quote(str(path))} && claude"
        )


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
    # The client looks for it in the folders above its own, and those do not lead to `source`.
    linked = options.get("symlink", own["symlink"])
    if (source / _LOCAL_MEMORY).is_file() and isinstance(linked, list | tuple):
        options["symlink"] = [*linked, _LOCAL_MEMORY]
    return options
