"""Work that jj has taken out of a workspace's history, without its agent asking for that."""

from collections.abc import Iterable

from workpen import Refused, Workspace, summary
from workpen_backends.jj.checkout import Checkout
from workpen_backends.jj.lineage import holders, sources
from workpen_backends.jj.remote import UPSTREAM
from workpen_backends.jj.repository import JjRepository
from workpen_backends.jj.runner import Commit, versions


def abandoned(repository: JjRepository, workspace: Workspace, checkout: Checkout) -> list[Commit]:
    """The own commits that only a stale workspace's files still have, newest first.

    A fetch abandons those of a branch that the server has deleted, whether or not it was merged.
    """
    if not (old := checkout.outdated):
        return []
    jj, trees = repository.reader, repository.trees
    hidden = jj.log(f"({sources(workspace)} | visible_heads())..{old.id}")
    visible = {it.change for it in jj.log(versions(it.change for it in hidden))}
    if not (gone := [it for it in hidden if it.change not in visible and it.has_content]):
        return []
    for keeper in (checkout.top.id, repository.checkout(None).head, *jj.ids(UPSTREAM)):
        if gone and trees.has_change(keeper, gone[-1].parents[0], gone[0].id):
            return []
        gone = [it for it in gone if not trees.has_change(keeper, it.parents[0], it.id)]
    return gone


def require_none_abandoned(
    repository: JjRepository, workspace: Workspace, checkout: Checkout
) -> None:
    if gone := abandoned(repository, workspace, checkout):
        raise Refused(
            f"jj has abandoned commits of {workspace.name}: {summary(list(map(str, gone)))}\n"
            "To bring them back, run there: jj workspace update-stale &&"
            f" jj rebase --onto {gone[0].id[:12]}"
        )


def set_aside(
    repository: JjRepository, workspace: Workspace, top: Commit, below: Iterable[Commit]
) -> list[Commit]:
    """Other versions of the own commits. `jj workspace update-stale` moves edits into one."""
    if not (changes := [it.change for it in (top, *below) if it.is_divergent]):
        return []
    found = repository.reader.log(
        f"{versions(changes)} ~ ::({top.id} | {holders(workspace, top.id)})"
    )
    has_change = repository.trees.has_change
    return [it for it in found if not (it.is_empty or has_change(top.id, it.parents[0], it.id))]
