"""What the core remembers about one workspace."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from workpen.errors import DamagedRecord
from workpen.model import BranchState, Workspace
from workpen.store import schema
from workpen.system.files import children, write_json

RECORD_FILE = "record.json"
_BACKUP_FILE = "record.backup.json"
"""A second copy, which is flushed to the disk. It is read if the record is empty or missing."""

State = Literal["creating", "ready", "removing", "detaching", "trashed", "restoring", "spare"]


@dataclass(eq=False, repr=False)
class Record:
    workspace: Workspace
    state: State
    """The step under way; see `workpen.lifecycle.states`."""
    store: str
    """The store that wrote this record, which tells a moved repository from a copied one."""
    slot: int = 0
    port: int = 0
    """The first of its ten ports, or 0 if it has none."""
    folder_mark: str = ""
    """How the folder is marked as ours; see `workpen.store.folder_mark`."""
    spare_key: str = ""
    """For a spare, a digest of the settings that it was checked out under."""
    symlink: list[str] = field(default_factory=list)
    provided: dict[str, str] = field(default_factory=dict)
    """Each path that `provide` was asked for, with "copy", "link", or "" if it was not given.

    The folders that were made for them are there too, and end in `/`.
    """
    carries: bool = False
    """Whether the create copies uncommitted work. Not stored, as a create is never resumed."""
    owner: dict[str, Any] | None = None
    used: float = 0.0
    teardown: str = ""
    """The approved command. It is set just before `setup` runs."""
    finished: bool = False
    """Whether the create ever completed."""
    mount: str = ""
    """The mount that its folder is on; see `folder_mark.mount_of_root`."""
    made_folders: int = 0
    """How many of the folders above the workspace were made by workpen."""
    forced: bool = False
    """Whether the removal under way was forced."""
    removed: float = 0.0
    uptime: dict[str, Any] | None = None
    """The time of the removal by `platform.uptime`."""
    order: float = 0.0
    """Like `removed`, but later than that of any earlier removal even if the clock went back."""
    keep: float | None = None
    """Seconds for which the trash keeps it."""
    reasons: list[str] = field(default_factory=list)
    """The work that it held when it was removed."""
    copied: bool = False
    """True while the files exist both in place and in the trash. See `Restorable`."""
    size: int | None = None
    """Bytes in the trash, once measured."""
    shed: bool = False
    """True once the files that can be checked out again have been deleted from the trash."""
    caches: list[str] = field(default_factory=list)
    """The cache folders in the trash that may yet be emptied. Found while shedding."""
    outside_tree: str = ""
    """Where `tree` is, if the workspace is on another filesystem than the store."""
    document: schema.Document = field(default_factory=dict)
    """The record as it was read. Keys that this release does not know are written back."""

    @property
    def home(self) -> Path:
        return self.workspace.home

    @property
    def tree(self) -> Path:
        """Where the files lie while they are in the trash, or a spare."""
        return Path(self.outside_tree) if self.outside_tree else self.home / "tree"

    def save(self, state: State | None = None) -> None:
        self.state = state or self.state
        document = self.document | schema.write(self, schema.RECORD)
        document["format"] = schema.FORMAT
        for key, value, keys in (
            ("workspace", self.workspace, schema.WORKSPACE),
            ("branch", self.workspace.branch_state, schema.BRANCH),
        ):
            document[key] = document.get(key, {}) | schema.write(value, keys)
        if self.state not in ("creating", "removing", "spare"):  # these steps destroy nothing
            write_json(self.home / _BACKUP_FILE, document, flush=True)
        write_json(self.home / RECORD_FILE, document)

    def move_to(self, home: Path) -> None:
        self.home.rename(home)
        self.workspace.home = home

    def set_variables(self) -> None:
        self.workspace.env |= {
            "WORKPEN_NAME": self.workspace.name,
            "WORKPEN_PATH": str(self.workspace.path),
            "WORKPEN_SOURCE": str(self.workspace.source),
            "WORKPEN_BASE": self.workspace.base,
            "WORKPEN_SLOT": str(self.slot),
        }
        self.workspace.env.pop("WORKPEN_PORT", None)
        if self.port:
            self.workspace.env["WORKPEN_PORT"] = str(self.port)

    @classmethod
    def load(cls, home: Path) -> "Record | None":
        path = home / RECORD_FILE
        try:
            document = _read(home)
            if (version := document["format"]) == 1:
                schema.upgrade_format_1(document, home)
            elif version != schema.FORMAT:
                raise DamagedRecord(f"{path} has format {version}; upgrade workpen to use it")
            fields = schema.read(document["workspace"], schema.WORKSPACE)
            fields |= {key: Path(fields[key]) for key in ("path", "source")}
            branch = BranchState(**schema.read(document["branch"], schema.BRANCH))
            workspace = Workspace(**fields, home=home, branch_state=branch)
            record = cls(workspace, **schema.read(document, schema.RECORD), document=document)
            is_safe = workspace.path.is_absolute() and workspace.id.isalnum()
            if not is_safe or record.state not in get_args(State):
                raise ValueError("its path, id or state is not valid")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            advice = "run: workpen doctor --repair" if is_lost(home) else f"move {home} away"
            raise DamagedRecord(
                f"{path} is damaged ({error}), so that workspace is left as it is."
                f" To manage it by hand from now on, {advice}"
            ) from error
        return record


def holds_files(home: Path) -> bool:
    """Whether a folder without a record has more in it than the leftovers of a first write."""
    return any(child.suffix != ".tmp" for child in children(home))


def is_lost(home: Path) -> bool:
    """Whether both copies of the record are missing, empty or cut short."""
    try:
        _read(home)
    except (FileNotFoundError, NotADirectoryError):
        return holds_files(home)
    except ValueError:
        return True
    return False


def _read(home: Path) -> Any:
    try:
        return json.loads((home / RECORD_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        if not (home / _BACKUP_FILE).exists():
            raise
        return json.loads((home / _BACKUP_FILE).read_bytes())
