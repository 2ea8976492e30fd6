"""Which repository is this, which backend serves it, and where is its state kept?"""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from workpen.backend.base import IsolationBackend
from workpen.backend.protocols import Locatable
from workpen.config import plugins
from workpen.config.settings import REPOSITORY_FILE, Settings
from workpen.errors import BackendUnavailable, UsageError
from workpen.store import backlinks as signposts

log = logging.getLogger("workpen")


class Found(NamedTuple):
    backend: str
    root: Path


class Location(NamedTuple):
    source: Path
    backend: str
    settings: Settings
    state: Path


def locate(start: Path, arguments: Mapping[str, object]) -> Location:
    if not start.is_dir():
        raise UsageError(f"{start} is not a folder")
    start = signposts.follow(start) or start
    found = _innermost(start)
    if found:
        source = found.root
    else:
        configured = (f for f in (start, *start.parents) if (f / REPOSITORY_FILE).is_file())
        source = next(configured, start)
    settings = Settings(source, arguments)

    chosen = settings["backend"]
    if chosen and _detects(chosen) and not (found and found.backend == chosen):
        found = _nearest([chosen], start, _find) or _nearest([chosen], start, _ask)
        if not found:
            if issubclass(kind := plugins.load(chosen), Locatable):
                kind.require()  # without its library it could not even ask
            raise UsageError(
                f"{start} is in no {chosen} repository, but the backend is set to {chosen!r}"
                f" ({settings.lookup('backend')[1]})"
            )
    elif not chosen and not found:
        found = _nearest(plugins.installed(), start, _ask)
        if not found:
            raise UsageError(f"{start} is in no repository; go into one, or pass -C DIR")
    if found and found.root != source:
        source, settings = found.root, Settings(found.root, arguments)
    backend = chosen or (found.backend if found else "")
    return Location(source, backend, settings, _state_folder(source, found))


def _innermost(start: Path) -> Found | None:
    """Ask first the backends whose `.NAME` lies nearest: mostly, no other needs loading."""
    names = plugins.installed()
    for folder in (start, *start.parents):
        if marked := [name for name in names if os.path.lexists(folder / f".{name}")]:
            found = _nearest(marked, start, _find)
            if not found:
                continue
            if folder == start:
                return found
            other = _nearest(_loadable(set(names) - set(marked)), start, _find)
            is_inner = other and other.root != folder and other.root.is_relative_to(folder)
            return other if is_inner else found
    return _nearest(_loadable(names), start, _find)


def _loadable(names: Iterable[str]) -> list[str]:
    """One broken plug-in must not take down repositories that it has nothing to do with."""
    usable = []
    for name in sorted(names):
        try:
            plugins.load(name)
            usable.append(name)
        except BackendUnavailable as error:
            log.warning("%s", error)
    return usable


def _nearest(
    names: Iterable[str], start: Path, ask: Callable[[str, Path], Path | None]
) -> Found | None:
    answers = [Found(name, root.resolve()) for name in names if (root := ask(name, start))]
    return max(answers, key=lambda found: len(found.root.parts), default=None)


def _find(name: str, start: Path) -> Path | None:
    return plugins.load(name).find_root(start)


def _ask(name: str, start: Path) -> Path | None:
    backend = plugins.load(name)
    return backend.ask_root(start) if issubclass(backend, Locatable) else None


def _detects(name: str) -> bool:
    ancestors = plugins.load(name).__mro__
    return any("find_root" in vars(kind) for kind in ancestors if kind is not IsolationBackend)


def _state_folder(source: Path, found: Found | None) -> Path:
    """One folder per main checkout, so that records stay in sight when the backend changes."""
    marked = [name for name in plugins.installed() if os.path.lexists(source / f".{name}")]
    for name in marked or ([found.backend] if found else []):
        if private := plugins.load(name).private_folder(source):
            return private / "workpen"
    from platformdirs import user_data_path

    digest = hashlib.sha256(os.fsencode(source)).hexdigest()[:16]
    return user_data_path("workpen", appauthor=False) / "repositories" / f"{source.name}-{digest}"
