"""The client's settings files: where they are, and which of them wins."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from workpen.claude import places
from workpen.claude.client import Client
from workpen.errors import ConfigError, log
from workpen.manager import Workspaces
from workpen.system.files import children, read_user_text
from workpen.system.platform import CLAUDE_MANAGED_SETTINGS

Document = dict[str, Any]


def user_folder() -> Path:
    return Path(places.user_folder())


def user_file() -> Path:
    return user_folder() / "settings.json"


def read(path: Path) -> Document:
    try:
        return _parse(read_user_text(path), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}


def layers(source: Path | None, client: Client | None = None) -> list[Document]:
    """The settings in force for a main checkout, the weakest first.

    Like the client, this passes over what cannot be read.
    """
    documents = []
    for origin in _origins(source, client):
        try:
            documents.append(
                read(origin) if isinstance(origin, Path) else _parse(origin, "--settings")
            )
        except (ConfigError, OSError) as error:
            log.warning("ignored: %s", error)
    return documents


def table(documents: Iterable[Document], name: str) -> Document:
    """One table of the settings, merged as the client does: lists add up, other values replace."""
    merged: Document = {}
    for document in documents:
        for key, value in document[name].items() if isinstance(document.get(name), dict) else ():
            adds_up = isinstance(value, list) and isinstance(merged.get(key), list)
            merged[key] = merged[key] + value if adds_up else value
    return merged


def _origins(source: Path | None, client: Client | None) -> Iterator[Path | str]:
    yield user_file()
    if source:
        project = _project(source)
        yield project / ".claude/settings.json"
        yield project / ".claude/settings.local.json"
        if project != source and (source / ".git").exists():  # the only root that the client knows
            yield source / ".claude/settings.local.json"
        if client and (given := client.option("--settings")):
            yield given if given.lstrip().startswith("{") else project / given
    managed = Path(CLAUDE_MANAGED_SETTINGS)
    yield managed / "managed-settings.json"
    yield from (path for path in children(managed / "managed-settings.d") if path.suffix == ".json")


def _project(source: Path) -> Path:
    """The folder that the client was started in. A workspace never supplies settings."""
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or source).resolve()
    if workspace := Workspaces.around(project):
        project = source / project.relative_to(workspace.path)
    return project if project.is_relative_to(source) else source


def _parse(text: str, origin: str) -> Document:
    try:
        document = json.loads(text.strip() or "{}", parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{origin} is not valid JSON ({error}); fix it first") from error
    if not isinstance(document, dict):
        raise ConfigError(f"{origin} does not hold a JSON object; fix it first")
    return document


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
