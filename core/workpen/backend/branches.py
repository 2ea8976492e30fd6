"""The life of a workspace's own branch: planned, made, kept or deleted, and brought back."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import ClassVar, Protocol, runtime_checkable

from workpen.backend.base import Context, IsolationBackend
from workpen.errors import BackendUnavailable, CommandFailed, NameTaken, Unreachable, log
from workpen.model import Workspace


@runtime_checkable
class Branching(Protocol):
    """What the core needs to manage `workspace.branch`. It holds `context.lock()` for changes."""

    context: Context
    shares_branches: ClassVar[bool] = False
    """Whether branches live on a server, where colleagues can come to rely on them."""

    def branch_tip(self, workspace: Workspace, name: str) -> str | None:
        """The revision that a branch points at, or None if there is no such branch."""

    def fetch_branch(self, workspace: Workspace, name: str) -> str | None:
        """The server's tip of a branch that is not here, brought in to serve as a base.

        Unless `branch_state.is_chosen`, only of one that is known to have been published. If this
        raises `Unreachable`, the user gets a notice and the branch is made anew.
        """
        return None

    def fork_of(self, workspace: Workspace, tip: str) -> str:
        """Where a branch that we did not begin leaves the main line."""
        return tip

    def branch_checkout(self, workspace: Workspace) -> str | None:
        """Where the branch is checked out, apart from the workspace itself."""

    def is_only_copy(self, workspace: Workspace, tip: str) -> bool:
        """Whether deleting the branch, which stands at `tip`, would lose commits."""

    def make_branch(self, workspace: Workspace) -> bool:
        """Make the branch at the base, unless it is reused. False if somebody else was first."""

    def needs_branch(
        self, workspace: Workspace, skip: Collection[str], message: str | None
    ) -> bool:
        """For a workspace that `plan` left without a branch: whether this `publish` needs one.

        Raise whatever `publish` would refuse with, so that a refusal leaves no branch behind.
        """
        return False

    def move_branch(
        self, workspace: Workspace, name: str, old: str | None, new: str | None
    ) -> bool:
        """Move a branch if it still stands at `old`, and say if it did. None means absent."""

    def switch_branch(self, workspace: Workspace, name: str) -> None:
        """Put the workspace on another branch with the same tip, without changing its files."""

    def branch_command(self, workspace: Workspace, tip: str | None) -> str:
        """For shared branches: what a user types to delete the branch, or to restore `tip`."""
        return ""


def plan(backend: IsolationBackend, workspace: Workspace, reuse: bool) -> None:
    """A branch that exists is never reset: the workspace goes on from its tip, or is refused."""
    name, is_chosen = workspace.branch, workspace.branch_state.is_chosen
    if not (name and isinstance(backend, Branching)):
        return
    if (tip := backend.branch_tip(workspace, name)) is None:
        if (reuse or is_chosen) and (published := _fetch(backend, workspace, name)):
            workspace.base, workspace.fork = published, backend.fork_of(workspace, published)
        return
    with backend.context.lock():
        if place := backend.branch_checkout(workspace):
            raise NameTaken(f"the branch {name} is checked out in {place}; choose another name")
    if not (reuse or is_chosen):
        raise NameTaken(f"the branch {name} exists; pass --reuse, or choose another name")
    # A name that the user chose may since have been given to a branch of their own.
    fork, state = None if is_chosen else backend.context.forks.get(name), workspace.branch_state
    workspace.base, workspace.fork = tip, fork or backend.fork_of(workspace, tip)
    state.ours, state.reused = bool(fork) and not backend.shares_branches, True


def _fetch(backend: Branching, workspace: Workspace, name: str) -> str | None:
    try:
        return backend.fetch_branch(workspace, name)
    except Unreachable as error:
        log.warning("%s is made anew, because the remote was not asked: %s", name, error)
        return None


def make(backend: IsolationBackend, workspace: Workspace, save: Callable[[], None]) -> None:
    name, state = workspace.branch, workspace.branch_state
    if not (name and isinstance(backend, Branching)):
        return
    with backend.context.lock():
        if not state.reused:
            state.ours = True
            save()  # before the branch exists, so that recovery knows to delete it
        if not backend.make_branch(workspace):
            state.ours = False
            raise NameTaken(f"the branch {name} was made or moved meanwhile; try again")
        if state.ours:
            backend.context.set_fork(name, workspace.fork)


def make_for_publish(
    backend: IsolationBackend,
    workspace: Workspace,
    name: str,
    skip: Collection[str],
    message: str | None,
    save: Callable[[], None],
) -> None:
    """Give a workspace the branch that it lacks, as `NAME-ID` if the name is taken."""
    if not (isinstance(backend, Branching) and backend.needs_branch(workspace, skip, message)):
        return
    note_tip(backend, workspace)
    drop(backend, workspace, force=False)  # what an interrupted publish has left
    if backend.branch_tip(workspace, name):
        name = _second_name(workspace, name)
    workspace.branch = name
    make(backend, workspace, save)
    backend.switch_branch(workspace, name)
    save()


def note_published(backend: IsolationBackend, workspace: Workspace) -> None:
    """Where the branch itself is what gets published, it has to outlive the workspace."""
    if isinstance(backend, Branching) and backend.shares_branches:
        workspace.branch_state.ours = False


def note_tip(backend: IsolationBackend, workspace: Workspace) -> None:
    """The first step of a removal. Only a branch that still stands there is deleted."""
    name, state = workspace.branch, workspace.branch_state
    state.tip = None
    if name and isinstance(backend, Branching) and not (backend.shares_branches and state.stays):
        with _unless_server_fails(backend, workspace, None):
            state.tip = backend.branch_tip(workspace, name)


def drop(backend: IsolationBackend, workspace: Workspace, *, force: bool) -> None:
    """Delete the branch if it is ours, and if nobody has moved it or checked it out."""
    name, state = workspace.branch, workspace.branch_state
    if not (name and state.ours and isinstance(backend, Branching)):
        return
    with backend.context.lock(), _unless_server_fails(backend, workspace, None):
        kept = state.keep
        if state.tip and not kept:
            # Asked again under the lock, because two workspaces that are removed at once may
            # each have found their commits safe on the other's branch.
            if kept := not force and backend.is_only_copy(workspace, state.tip):
                log.warning("the branch %s is kept: nothing else holds its commits", name)
            elif not backend.branch_checkout(workspace):
                kept = _stays_for_colocated(backend.context, name)
                if not kept:
                    backend.move_branch(workspace, name, state.tip, None)
        backend.context.set_fork(name, workspace.fork if kept else None)


def _stays_for_colocated(context: Context, name: str) -> bool:
    """A VCS that shares the branches may take a deletion that it was not told of for the user's."""
    try:
        for other in context.colocated:
            other.forget_branch(context.source, name)
    except (BackendUnavailable, CommandFailed) as error:
        log.warning("the branch %s is kept: %s", name, error)
        return True
    return False


def bring_back(backend: IsolationBackend, workspace: Workspace) -> None:
    """Recreate the branch, as `NAME-ID` if its own name is in other use by now."""
    name, state = workspace.branch, workspace.branch_state
    if not (name and (tip := state.tip) and isinstance(backend, Branching)):
        return
    with backend.context.lock(), _unless_server_fails(backend, workspace, tip):
        if (present := backend.branch_tip(workspace, name)) is None:
            is_back = backend.move_branch(workspace, name, None, tip)
        else:
            is_back = present == tip and not backend.branch_checkout(workspace)
        if not is_back:
            name = _second_name(workspace, name)
            exists = backend.branch_tip(workspace, name)  # made by an interrupted restore
            if not (exists or backend.move_branch(workspace, name, None, tip)):
                log.warning("the branch is not restored, because its commit %s is gone", tip)
                return
            backend.switch_branch(workspace, name)
            log.warning("%s has moved on or is in use; restored onto %s", workspace.branch, name)
            workspace.branch, state.ours = name, True
        if state.ours:
            backend.context.set_fork(name, workspace.fork)


def branch_beside(workspace: Workspace) -> str:
    """Where a removal keeps the commits if their own branch cannot take them. Tells the user."""
    name = _second_name(workspace, str(workspace.branch))
    log.warning("%s has moved on or is in use; the commits are on %s", workspace.branch, name)
    return name


def _second_name(workspace: Workspace, name: str) -> str:
    return f"{name}-{workspace.id}"


@contextmanager
def _unless_server_fails(
    backend: Branching, workspace: Workspace, tip: str | None
) -> Iterator[None]:
    """A server keeps all its history, so its failure need not stop a removal or a restore."""
    try:
        yield
    except (Unreachable, CommandFailed) as error:
        if not backend.shares_branches:
            raise
        verb, command = "restore" if tip else "delete", backend.branch_command(workspace, tip)
        log.warning("%s\nTo %s the branch, run: %s", error, verb, command)
