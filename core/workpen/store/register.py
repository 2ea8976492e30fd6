"""The user's list of the repositories in which workpen has changed something."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_data_path

from workpen.errors import log
from workpen.store.project import Project
from workpen.system.files import children, read_json, write_json


def add(project: Project, receipt: Path) -> None:
    """`receipt` gets the main checkout's path, so that later commands can skip this."""
    source, name = str(project.source), hashlib.sha256(os.fsencode(project.source)).hexdigest()
    try:
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_json(_folder() / f"{name[:16]}.json", {"source": source, "receipt": str(receipt)})
        write_json(receipt, source)
    except OSError as error:
        log.debug("%s was not added to the list of repositories: %s", source, error)


def sources() -> list[Path]:
    """Without those that were moved or deleted, or whose disk is not mounted."""
    entries = (read_json(file, {}) for file in children(_folder()) if file.suffix == ".json")
    return sorted(
        Path(it["source"])
        for it in entries
        if os.path.isdir(it.get("source", "")) and os.path.exists(it.get("receipt", ""))
    )


def _folder() -> Path:
    return user_data_path("workpen", appauthor=False) / "register"
