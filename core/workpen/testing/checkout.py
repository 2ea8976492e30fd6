"""What the contract needs to know about a backend's repository."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pytest

from workpen.config import plugins
from workpen.manager import Workspaces
from workpen.model import Workspace
from workpen.system.files import children, walk

FILES = {
    "README": "".join(f"line {number}\n" for number in range(1, 21)),
    "docs/guide.txt": "guide\n",
    "src/app.txt": "app\n",
    "src/deep/util.txt": "util\n",
}
"""What the main checkout must hold, committed, and nothing else but ignore rules."""

Files = dict[str, tuple[bytes, bool]]


class Checkout:
    """A main checkout of `FILES`. Subclass it to let the contract test more."""

    metadata: ClassVar[tuple[str, ...]] = ()
    """Names of the VCS's own files and folders, which differ between equal checkouts."""
    ignored: ClassVar[str | None] = None
    """A file name that the repository ignores."""
    sparse: ClassVar[bool] = False
    publishing: ClassVar[Mapping[str, Any]] = {}
    """Settings that `publish` needs, and that give a workspace its branch."""

    def __init__(self, path: Path, **settings: Any) -> None:
        self.path = path
        self.settings = settings

    def open(self, **settings: Any) -> Workspaces:
        defaults = {"background": False, **self.settings}
        return Workspaces(self.path, **defaults | settings)

    def state(self) -> object:
        """All that the VCS says of the main checkout: revision, status, configuration."""
        return None

    def leftovers(self) -> list[str]:
        """Traces of workspaces in the repository and on the server: branches, clients, locks."""
        return []

    def other_work(self) -> Mapping[str, Callable[[Workspace], object]]:
        """Ways to make the kinds of work that only this VCS has: commits, shelves, properties."""
        return {}

    def commit(self, workspace: Workspace, files: Mapping[str, str]) -> None:
        """Write files, and commit them as an agent would, if a workspace has commits of its own."""
        write(workspace.path, files)

    def commit_main(self) -> None:
        """Commit all that has changed in the main checkout, new and missing files too."""
        pytest.skip("this checkout cannot commit")

    def revert_merge(self) -> None:
        """Take back what one `merge` has just landed, by the command that a user would type."""
        pytest.skip("this checkout cannot revert")

    def rename(self, folder: Path, old: str, new: str) -> None:
        """Rename a file in a checkout, by the VCS's own command. The new folder exists."""
        (folder / old).rename(folder / new)

    def make_executable(self, folder: Path, path: str) -> None:
        """Change a file's mode in a checkout, in the way that the VCS takes note of."""
        (folder / path).chmod(0o755)

    def merge_natively(self, base: str, edit: Callable[[Path], None], folder: Path) -> Files | None:
        """Check out `base` at `folder`, `edit` it, and merge it with the main checkout's revision.

        Use only the VCS's own commands. Return the files, or None if the VCS finds a conflict.
        """
        pytest.skip("this checkout has no merge of its own")

    def resolve(self, workspace: Workspace) -> None:
        """The files that a `sync` left in conflict are mended: tell the VCS, as an agent would."""

    def update(self, workspace: Workspace) -> None:
        """Catch up with the server, by the plain commands that an agent would use."""

    def twin(self, folder: Path) -> "Checkout":
        """Another repository like this one, with a server of its own, in the new `folder`."""
        return Checkout(shutil.copytree(self.path, folder, ignore=lambda *_: self.metadata))

    def land(self, files: Mapping[str, str], message: str) -> None:
        """Do by hand in the main checkout what `merge --squash` does with these files."""
        write(self.path, files)

    def everyday(self) -> object:
        """Run the user's and a colleague's everyday commands: status, log, pull, push, clean.

        Return what they show, without ids, times and paths, which differ between twins.
        """
        return self.files(self.path)

    def stage(self, folder: Path, files: Mapping[str, str]) -> None:
        """Write files in a workspace, and stage or open them, if the VCS has that."""

    def assert_usable(self) -> None:
        """Run the user's commands that a half-made workspace could break."""

    def advance(self, files: Mapping[str, str]) -> None:
        """Have somebody else commit these files to the server's default branch."""
        pytest.skip("this checkout has no server")

    def published(self, workspace: Workspace, path: str) -> str:
        """The text of a file, as `publish` has put it on the server."""
        pytest.skip("this checkout has no server")

    def files(self, folder: Path) -> Files:
        """Each file's content, and whether it is executable."""
        skipped = {*self.metadata, ".claude"}
        return {
            path: (os.fsencode(os.readlink(entry)), False)
            if entry.is_symlink()
            else (Path(entry).read_bytes(), bool(entry.stat().st_mode & 0o100))
            for path, entry in walk(folder, lambda inner: Path(inner).name not in skipped)
            if entry.name not in skipped and not entry.is_dir(follow_symlinks=False)
        }


def write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)  # some systems keep files read-only
        (folder / name).write_text(text)


class Fixtures:
    @pytest.fixture(autouse=True)
    def _own_user_folders(
        self, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            monkeypatch.setenv(name, str(tmp_path_factory.mktemp("user")))

    @pytest.fixture
    def workspaces(self, checkout: Checkout) -> Workspaces:
        return checkout.open()

    @pytest.fixture
    def unchanged_main(self, checkout: Checkout) -> Iterator[None]:
        before = checkout.files(checkout.path), checkout.state()
        yield
        assert (checkout.files(checkout.path), checkout.state()) == before

    @pytest.fixture
    def blind(self, workspaces: Workspaces) -> bool:
        """The backend cannot look for work, so every removal takes force."""
        return not can(workspaces, "inspect")


def can(workspaces: Workspaces, method: str) -> bool:
    return plugins.load(workspaces.backend).implementation().overrides(method)


def need(workspaces: Workspaces, method: str) -> None:
    if not can(workspaces, method):
        pytest.skip(f"the backend has no {method}()")


def readme_with(lines: Mapping[int, str]) -> dict[str, str]:
    """The README of `FILES`, with the lines of these numbers replaced."""
    numbered = enumerate(FILES["README"].splitlines(), 1)
    return {"README": "".join(f"{lines.get(number, line)}\n" for number, line in numbered)}


def change_much(path: Path) -> None:
    (path / "src/app.txt").write_text("app\nmore\n")
    (path / "docs/guide.txt").unlink()
    (path / "new").mkdir()
    (path / "new/né w.txt").write_text("one\ntwo\n")
    (path / "new/image.bin").write_bytes(bytes(range(256)))


def assert_nothing_left(checkout: Checkout, workspaces: Workspaces) -> None:
    assert list(workspaces) == []
    workspaces.empty_trash()
    assert workspaces.trash() == []
    assert checkout.leftovers() == []
    report = workspaces.doctor()
    left = children(Path(report["root"])) + children(Path(report["state"], "live"))
    assert [path for path in left if path.name != ".workpen"] == []
