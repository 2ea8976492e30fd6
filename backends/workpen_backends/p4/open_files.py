"""Telling the server how files are opened. Nothing here touches a file on disk."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from workpen import batches, platform
from workpen_backends.p4 import filetypes
from workpen_backends.p4.client import Client, Open
from workpen_backends.p4.errors import Rejected


class Refusal(NamedTuple):
    paths: list[str]
    reason: str


def arrange(client: Client, wanted: Mapping[str, Open]) -> Refusal | None:
    """Have these files, which are on disk as they should be, opened in this way.

    The server refuses single files without an error, so we read back what it has opened.
    """
    now = client.opened()
    wrong = [path for path in wanted if path in now and not now[path].acts_like(wanted[path])]
    if wrong:
        release(client, now, wrong)
        now = client.opened()

    said = [
        note
        for command, files in _commands(client, now, wanted)
        for batch in batches(files)
        for note in attempt(client, *command, *batch)
    ]
    now = client.opened()
    failed = sorted(
        path
        for path, file in wanted.items()
        if not (path in now and now[path].acts_like(file) and now[path].change == file.change)
    )
    return Refusal(failed, "; ".join(said[:3]) or "no reason given") if failed else None


def release(client: Client, opened: Mapping[str, Open], paths: Iterable[str]) -> None:
    """A move is released only as a whole."""
    ends = {end for path in paths for end in (path, opened[path].partner) if end}
    client.run_on(sorted(opened[path].depot_file for path in ends), "revert", "-k")


def lock(client: Client, wanted: Mapping[str, Open]) -> None:
    """Take the locks among `wanted`. One that a colleague has taken meanwhile stays theirs."""
    for batch in batches(client.file(path) for path, file in wanted.items() if file.locked):
        attempt(client, "lock", *batch)


def _commands(
    client: Client, now: Mapping[str, Open], wanted: Mapping[str, Open]
) -> list[tuple[tuple[str, ...], list[str]]]:
    """Files that take the same command share it. Moves come last: their sources must be open."""
    shared = defaultdict[tuple[str, ...], list[str]](list)
    moves, executables = [], []
    for path, file in sorted(wanted.items()):
        change = ("-c", file.change)
        typed = (*change, "-t", file.type) if file.type else change
        if path in now:
            if now[path].change != file.change or file.type not in ("", now[path].type):
                shared["reopen", *typed].append(now[path].depot_file)
        elif file.plain_action == "add":
            shared["add", "-f", "-I", *typed].append(client.local(path))
            if not file.type and _is_empty_program(client.root / path):
                executables.append(client.file(path))
        elif file.plain_action == "delete":
            shared["delete", "-k", *change].append(client.file(path))
        elif file.plain_action == "edit":
            shared["edit", "-k", *typed].append(client.file(path))
        elif file.plain_action == "move/add":
            source = client.file(file.partner)
            shared["edit", "-k", *change].append(source)
            moves.append((("move", "-k", *typed), [source, client.file(path)]))
    return [*shared.items(), (("reopen", "-t", "+x"), executables), *moves]


def _is_empty_program(place: Path) -> bool:
    """`p4 add` takes an empty file for plain text, without a look at its mode."""
    is_empty = platform.HAS_FILE_MODES and place.is_file() and not place.stat().st_size
    return is_empty and filetypes.mode_on_disk(place) == "executable"


def attempt(client: Client, *argv: str) -> list[str]:
    """Return what the server said, whether it agreed or not."""
    try:
        client.run(*argv)
    except Rejected as error:
        return [str(error)]
    return client.connection.notes
