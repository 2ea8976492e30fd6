"""Work that jj has taken out of a workspace's history, without its agent asking for that."""

from collections.abc import Iterable

from workpen import Refused, Workspace, summary
from workpen_backends.jj.checkout import Checkout
from workpen_backends.jj.lineage import Lineage, holders, sources
from workpen_backends.jj.remote import UPSTREAM
from workpen_backends.jj.repository import JjRepository
from workpen_backends.jj.runner import Commit, exact, union, versions


def abandoned(
    repository: JjRepository, workspace: Workspace, checkout: Checkout, pushed: str | None = None
) -> list[Commit]:
    """The own commits that a stale workspace had, or that were `pushed`, and that nothing has now.

    A fetch abandons those of a branch that the server has deleted, whether or not it was merged.
    The newest comes first.
    """
    jj, trees = repository.reader, repository.trees
    tips = [checkout.outdated.id] if checkout.outdated else []
    if pushed and not jj.ids(f"remote_bookmarks({exact(str(workspace.branch))})"):
        tips.append(f"present({pushed})")
    if not tips:
        return []
    main = repository.checkout(None).head
    landed = (it["tip"] for it in Lineage(repository, workspace, checkout.head, main).recorded)
    hidden = jj.log(f"{union([sources(workspace), 'visible_heads()', *landed])}..{union(tips)}")
    visible = {it.change for it in jj.log(versions(it.change for it in hidden))}
    if not (gone := [it for it in hidden if it.change not in visible and it.has_content]):
        return []
    for keeper in (checkout.top.id, main, *jj.ids(UPSTREAM)):
        if gone and trees.has_change(keeper, gone[-1].parents[0], gone[0].id):
            return []
        gone = [it for it in gone if not trees.has_change(keeper, it.parents[0], it.id)]
    return gone


def require_none_abandoned(
    repository: JjRepository, workspace: Workspace, checkout: Checkout
) -> None:
    if gone := abandoned(repository, workspace, checkout):
        raise Refused(
            f"jj has abandoned commits of {workspace.name}: {summary(list(map(str, gone)))};"
            f" {way_back(gone)}"
        )


def way_back(gone: list[Commit]) -> str:
    command = f"jj workspace update-stale && jj rebase --onto {gone[0].id[:12]}"
    return f"to undo that, run there: {command}"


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
