"""Which repository is this, which backend serves it, and where is its state kept?"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from workpen.config import plugins
from workpen.config.settings import REPOSITORY_FILE, Settings
from workpen.errors import BackendUnavailable, ConfigError, UsageError, log
from workpen.store import backlinks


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
    start = backlinks.follow(start) or start
    found = _innermost(start)
    if found:
        source = found.root
    else:
        configured = (f for f in (start, *start.parents) if (f / REPOSITORY_FILE).is_file())
        source = next(configured, start)
    settings = Settings(source, arguments)

    chosen = settings["backend"]
    is_detected = chosen and plugins.load(chosen).overrides("find_root")
    if is_detected and not (found and found.backend == chosen):
        found = _nearest([chosen], start) or _nearest([chosen], start, "ask_root")
        if not found:
            if (kind := plugins.load(chosen)).overrides("ask_root"):
                kind.require()  # without its library it could not even ask
            raise UsageError(
                f"{start} is in no {chosen} repository, but the backend is set to {chosen!r}"
                f" ({settings.lookup('backend')[1]})"
            )
    elif not chosen and not found:
        found = _nearest(plugins.installed(), start, "ask_root")
        if not found:
            advice = "go into one, or pass -C DIR"
            if any(map(backlinks.exists, (start, *start.parents)[:-1])):
                advice = "if its main checkout has moved, first run there: workpen list"
            raise UsageError(f"{start} is in no repository; {advice}")
    if found and found.root != source:
        source, settings = found.root, Settings(found.root, arguments)
    backend = chosen or (found.backend if found else "")
    state = _state_folder(source, found)
    _refuse_stray_settings(source, found, state)
    return Location(source, backend, settings, state)


def _refuse_stray_settings(source: Path, found: Found | None, state: Path) -> None:
    """A file in a bare repository's own folder would be passed over, and its `check` with it."""
    if (source / REPOSITORY_FILE).exists():
        return
    for folder in state.parents[:2]:
        if (folder / REPOSITORY_FILE).is_file() and _state_folder(folder, found) == state:
            raise ConfigError(
                f"{folder / REPOSITORY_FILE} is not in the main checkout; move it to {source},"
                " and run there: workpen trust"
            )


def marked(folder: Path) -> list[str]:
    """The backends that have their own folder here, such as `.git`."""
    return [name for name in plugins.installed() if os.path.lexists(folder / f".{name}")]


def _innermost(start: Path) -> Found | None:
    """Try first the backend whose folder, such as `.git`, is nearest, to avoid loading others."""
    names = plugins.installed()
    for folder in (start, *start.parents):
        if found := _nearest(here := marked(folder), start):
            if found.root != folder:  # a linked checkout has the mark of only one system
                there = _nearest(marked(found.root), found.root)
                if there and there.root == found.root:
                    found = max(found, there, key=_rank)
            rivals = plugins.third_party() if folder == start else names
            other = _nearest(_loadable(set(rivals) - set(here)), start)
            is_inner = other and other.root != folder and other.root.is_relative_to(folder)
            is_preferred = other and other.root == found.root and _rank(other) > _rank(found)
            return other if is_inner or is_preferred else found
    return _nearest(_loadable(names), start)


def _loadable(names: Iterable[str]) -> list[str]:
    """Skip broken plug-ins, so that one cannot break repositories that do not use it."""
    usable = []
    for name in sorted(names):
        try:
            plugins.load(name)
            usable.append(name)
        except BackendUnavailable as error:
            log.warning("%s", error)
    return usable


def _nearest(names: Iterable[str], start: Path, method: str = "find_root") -> Found | None:
    roots = {name: getattr(plugins.load(name), method)(start) for name in names}
    answers = [Found(name, root.resolve()) for name, root in roots.items() if root]
    return max(answers, key=_rank, default=None)


def _rank(found: Found) -> tuple[int, int]:
    return len(found.root.parts), plugins.load(found.backend).priority


def _state_folder(source: Path, found: Found | None) -> Path:
    """One folder per main checkout, so that records are still found if the backend changes."""
    for name in marked(source) or ([found.backend] if found else []):
        if private := plugins.load(name).private_folder(source):
            return private / "workpen"
    digest = hashlib.sha256(os.fsencode(source)).hexdigest()[:16]
    return user_data_path("workpen", appauthor=False) / "repositories" / f"{source.name}-{digest}"
