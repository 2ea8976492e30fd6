"""What a trashed working copy can do without, because its pristine store has the same bytes."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from workpen import Bulk, copy_file, is_folder
from workpen_backends.svn.runner import Svn
from workpen_backends.svn.tree import Tree
from workpen_backends.svn.work import Survey


def find(svn: Svn) -> Bulk:
    survey = Survey(svn)
    tree = survey.tree
    files = [
        path
        for path, row in tree.base.items()
        if row.checksum
        and _checksum(tree.root / path) == row.checksum == _checksum(Path(tree.pristine(row)))
    ]
    ignored = (entry.path for entry in survey.entries if entry.item == "ignored")
    return Bulk(files, [path for path in ignored if is_folder(tree.root / path)])


def refill(svn: Svn, files: Sequence[str]) -> None:
    tree = Tree(svn)
    # Put in place by renaming, so that a crash leaves no half file that looks refilled.
    scratch = tree.root / ".svn/workpen-refill"
    for path in files:
        scratch.unlink(missing_ok=True)
        copy_file(tree.pristine(tree.base[path]), scratch)
        scratch.rename(tree.root / path)


def _checksum(file: Path) -> str | None:
    if file.is_symlink() or not file.is_file():
        return None
    with file.open("rb") as reader:
        return f"$sha1${hashlib.file_digest(reader, 'sha1').hexdigest()}"
