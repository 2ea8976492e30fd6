"""The user's approval of what a repository's own file would have us run."""

import hashlib
import os
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from workpen.config.settings import Settings
from workpen.errors import Untrusted
from workpen.system.files import VCS_FOLDERS, read_json, write_json

FORMAT = 1

_LIMITS = ("trash.keep", "trash.max_size")


def needed(source: Path, settings: Settings) -> dict[str, Any]:
    """The settings that take effect only with trust, by their exact text."""
    asked = settings.guarded()
    root = settings.repository.values.get("root")
    if root and not _is_near(source, (source / os.path.expanduser(root)).resolve()):
        asked["root"] = root
    return asked


def lowered(settings: Settings) -> dict[str, Any]:
    """The limits of the trash that the repository's own file sets below the user's."""
    return {
        key: settings.lookup(key)[0]
        for key in _LIMITS
        if settings.from_repository(key) and settings[key] < settings.without_repository(key)
    }


def granted(source: Path, settings: Settings) -> bool:
    approved = read_json(_file(source), {})
    return bool(settings["trust"] or _approval(source, settings).items() <= approved.items())


def grant(source: Path, settings: Settings) -> None:
    path = _file(source)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_json(path, _approval(source, settings) | {"limits": lowered(settings)})


def at_least_the_users(source: Path, settings: Settings, key: str) -> float:
    """One of the trash's limits. Without trust, a repository's own file can only raise it."""
    asked = lowered(settings).get(key)
    if asked is None or settings["trust"]:
        return float(settings[key])
    is_approved = read_json(_file(source), {}).get("limits", {}).get(key) == asked
    return float(settings[key] if is_approved else settings.without_repository(key))


def require(source: Path, settings: Settings, key: str) -> Any:
    """The value of a setting, unless it lacks the trust that it needs."""
    asked = needed(source, settings) if settings.from_repository(key) else {}
    if key in asked and not granted(source, settings):
        shown = "".join(f"\n  {name} = {value!r}" for name, value in asked.items())
        raise Untrusted(
            f"{settings.repository.origin} has settings that you have not approved:{shown}\n"
            "If you trust them, run: workpen trust"
        )
    return settings[key]


def require_near(source: Path, root: Path) -> None:
    """A tracked symlink on the way to the default root must not put workspaces elsewhere."""
    if not _is_near(source, root):
        raise Untrusted(
            f"a symlink would put workspaces in {root}; if you want that, set it as `root`"
            " in your own configuration"
        )


def _is_near(source: Path, root: Path) -> bool:
    """In the repository or beside it, and in no VCS's metadata or program's hidden folder."""
    if root.is_relative_to(source):
        parts = root.relative_to(source).parts
        return not VCS_FOLDERS & {part.lower() for part in parts}
    return root.is_relative_to(source.parent) and not any(
        part.startswith(".") for part in root.relative_to(source.parent).parts
    )


def _approval(source: Path, settings: Settings) -> dict[str, Any]:
    return {"format": FORMAT, "source": str(source), "settings": needed(source, settings)}


def _file(source: Path) -> Path:
    name = hashlib.sha256(os.fsencode(source)).hexdigest()
    return user_data_path("workpen", appauthor=False) / "trust" / f"{name}.json"
