"""Letting secret commits be pushed, and taking that back."""

from workpen_backends.hg import layout
from workpen_backends.hg.runner import Hg, nodes

Changed = list[tuple[Hg, str]]
"""Repositories, each with the set of its commits that were secret."""


def make_draft(hg: Hg) -> Changed:
    """Turn what is checked out into drafts, in subrepositories too."""
    changed = []
    for inner in (hg, *(hg.at(hg.root / path) for path in layout.subrepositories(hg.root))):
        if secret := inner.log("::. and secret()"):
            inner("phase", "--draft", "--rev", ".")
            changed.append((inner, nodes(secret)))
    return changed


def make_secret(changed: Changed) -> None:
    for hg, commits in changed:
        hg("phase", "--force", "--secret", f"--rev={commits} and draft()", ok=None)
