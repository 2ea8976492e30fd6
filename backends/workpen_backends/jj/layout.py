"""Where things lie in `.jj`. Nothing else in this backend reads or writes jj's own files."""

import os
from pathlib import Path

from workpen import children, write_atomically

_OPERATION_HEADS = "op_heads/heads"


def checkout_around(start: Path) -> Path | None:
    """The innermost jj workspace. One whose repository is gone is none."""
    folders = (it for it in (start, *start.parents) if (it / ".jj/repo").exists())
    return next((it for it in folders if (repository_of(it) / "store").is_dir()), None)


def repository_of(folder: Path) -> Path:
    """In every workspace but the first, `.jj/repo` is a file that holds this path."""
    place = folder / ".jj/repo"
    return _target(place) if place.is_file() else place


def git_dir(repository: Path) -> Path:
    return _target(repository / "store/git_target")


def _target(file: Path) -> Path:
    return (file.parent / os.fsdecode(file.read_bytes())).resolve()


def link(folder: Path, repository: Path) -> None:
    """jj writes a relative path, which would break in the trash."""
    _put(folder / ".jj/repo", os.fsencode(repository))


def make_stub(folder: Path, repository: Path, name: str) -> Path:
    """A place to run jj in, as the workspace `name`, that has no files to snapshot or update."""
    state, encoded = folder / ".jj/working_copy", name.encode()
    state.mkdir(parents=True, exist_ok=True)
    _put(state / "type", b"local")
    # A protocol buffer with only the name, which is its third field.
    high, low = divmod(len(encoded), 128)
    _put(state / "checkout", b"\x1a" + bytes([low + 128, high] if high else [low]) + encoded)
    link(folder, repository)
    return folder


def _put(file: Path, content: bytes) -> None:
    if not file.is_file():
        file.write_bytes(content)
    elif file.read_bytes() != content:
        write_atomically(file, content, 0o666)


def fork(repository: Path, operation: str, folder: Path) -> Path:
    """A repository that shares all storage, but has its own newest operation."""
    (folder / _OPERATION_HEADS).mkdir(parents=True)
    (folder / _OPERATION_HEADS / operation).touch()
    _share(repository, folder, "store", "op_heads/type")
    return folder


def with_git_head(repository: Path, head: str | None, folder: Path) -> Path:
    """The same repository, as from a git worktree that has this HEAD."""
    git = folder / "store/git"
    git.mkdir(parents=True)
    _put(git / "HEAD", (head or "ref: refs/jj/root").encode())
    _put(git / "commondir", os.fsencode(git_dir(repository)))
    _put(git / "gitdir", os.fsencode(folder / ".git"))
    _put(folder / "store/git_target", b"git")
    _share(repository, folder, "store/type", "store/extra", "op_heads")
    return folder


def _share(repository: Path, folder: Path, *names: str) -> None:
    for name in ("op_store", "index", "submodule_store", *names):
        (folder / name).symlink_to(repository / name)


def operation_seen(folder: Path) -> str:
    """The last one that a checkout's files were brought up to. Its field comes first."""
    state = (folder / ".jj/working_copy/checkout").read_bytes()
    return state[2 : 2 + state[1]].hex()


def operation_of(fork: Path) -> str:
    return next(it.name for it in children(fork / _OPERATION_HEADS) if it.name != "lock")
