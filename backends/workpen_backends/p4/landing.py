"""What a merge and a sync have in common: files that are written into a client."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from workpen import Snapshot, Trial, Unsupported, ancestors, argument, copy_file, refusals
from workpen_backends.p4.client import Open
from workpen_backends.p4.content import Content


class FileTrial(Trial):
    root: Path
    files: Mapping[str, Content | None]
    seen: Snapshot
    """The files in `root`, as they were when the result was worked out."""

    def stage(self, folder: Path) -> None:
        for path, content in self.files.items():
            if content:
                content.write(folder / path)

    def write(self, staged: Path, keep: Path) -> None:
        """Folders that this empties go too, apart from `keep`."""
        require_unchanged(p for p in self.seen if p in self.files and not self.seen.unchanged(p))
        for path in sorted(path for path, content in self.files.items() if not content):
            with suppress(FileNotFoundError, NotADirectoryError):
                (self.root / path).unlink()
            with suppress(OSError):
                for folder in (self.root / it for it in ancestors(path)[:-1]):
                    if folder != keep:
                        folder.rmdir()
        for path in sorted(path for path, content in self.files.items() if content):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).unlink(missing_ok=True)  # a temporary file would outlive a kill
            copy_file(staged / path, self.root / path)


def require_unchanged(changed: Iterable[str]) -> None:
    if paths := list(changed):
        raise refusals.edited(paths)


def refuse_integrations(name: str, opened: Collection[Open], verb: str) -> None:
    if any(file.action != file.plain_action for file in opened):
        raise Unsupported(
            f"a {verb} would drop the integration history that is pending in {name};"
            f" a shelf keeps it. Run: workpen publish {argument(name)}"
        )
