"""The wording of the refusals whose reason only a backend can see. Each returns the error."""

from collections.abc import Iterable

from workpen.backend.names import argument
from workpen.errors import CommandFailed, Conflict, Refused, UsageError
from workpen.model import Workspace
from workpen.system.process import redact


def busy(place: str, operation: str, command: str = "") -> Refused:
    """A checkout has a merge, a rebase or the like under way, which `command` would end."""
    advice = f"run there: {command}" if command else "finish that"
    return Refused(f"{place} is in the middle of {operation}; {advice}")


def moved(place: str) -> Refused:
    """The checkout is no longer on the revision that a trial or a commit began with."""
    return Refused(f"nothing was changed: {place} has moved meanwhile; try again")


def edited(paths: Iterable[str]) -> Conflict:
    """For `Trial.land`: files that it would write have changed since the trial."""
    return Conflict("nothing was changed, because these changed meanwhile", paths, "Try again")


def not_merged(why: str, advice: str) -> Refused:
    return Refused(f"nothing was merged, because {why}\n{advice}")


def needs_option(workspace: Workspace, why: str, option: str = "--squash") -> Refused:
    """The work can be merged, but only in another way."""
    return not_merged(why, f"Run: workpen merge {option} {argument(workspace.name)}")


def not_published(why: str, advice: str = "") -> Refused:
    return Refused(f"nothing was published, because {why}\n{advice}".rstrip())


def no_remote(advice: str) -> UsageError:
    return UsageError(f"there is no remote to publish to; {advice}")


def default_branch(branch: str, remote: str, command: str) -> UsageError:
    return UsageError(
        f"{branch} is the default branch of {redact(remote)}, so it is not published;"
        f" to publish another, run there: {command}"
    )


def push_rejected(workspace: Workspace, branch: str, onto: str, said: str) -> CommandFailed:
    """`onto` is what `sync --onto` takes to get the server's commits."""
    return CommandFailed(
        f"the push was rejected, because {branch} has other commits on the server\nTo merge"
        f" those, run: workpen sync --onto {argument(onto)} {argument(workspace.name)}",
        said,
    )
