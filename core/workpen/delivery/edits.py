"""What a checkout, the main one too, has changed since the revision that it is on."""

import os
from collections.abc import Sequence
from pathlib import Path

from workpen.backend.base import IsolationBackend
from workpen.backend.diff import LARGE_FILE, overlapping
from workpen.backend.file_merge import file_diff
from workpen.model import Edit, Workspace
from workpen.safety import work


def read(
    backend: IsolationBackend, workspace: Workspace | None, paths: Sequence[str], patches: bool
) -> list[Edit]:
    root = workspace.path if workspace else backend.context.source
    states = backend.edits(root)
    shown = set(states) - (work.excluded_files(workspace) if workspace else set())
    edits = [Edit(it, states[it]) for it in sorted(overlapping(shown, paths) if paths else shown)]
    return [it._replace(patch=_patch(backend, root, it)) for it in edits] if patches else edits


def _patch(backend: IsolationBackend, root: Path, edit: Edit) -> bytes:
    file, is_new = root / edit.path, edit.state in ("added", "untracked")
    if file.is_symlink():
        new = os.fsencode(os.readlink(file))
    elif not file.is_file() or edit.state == "deleted":
        new = None
    elif file.stat().st_size > LARGE_FILE:
        return file_diff(edit.path, None if is_new else b"", b"", large=True)
    else:
        new = file.read_bytes()
    return file_diff(edit.path, None if is_new else backend.committed(root, edit.path), new)
