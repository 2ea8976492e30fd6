"""Putting the hooks and the plugin into the user's Claude Code, and taking them out."""

import json
import re
import shlex
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from workpen.claude import entries, settings
from workpen.claude.settings import Document
from workpen.errors import ConfigError
from workpen.system.files import delete_tree, is_folder, read_json, walk, write_atomically

_SHIPPED = Path(__file__).with_name("plugin")
_MANIFEST = ".claude-plugin/plugin.json"
_COMMAND = "hooks/command.js"
# The manifest first, as it marks the folder as ours; last the file that makes the client load it.
_FILES = (_MANIFEST, _COMMAND, "skills/land/SKILL.md", "hooks/vcs.js", "hooks/hooks.json")


def add_hooks(path: Path, argv: Sequence[str]) -> None:
    document = settings.read(path)
    hooks = document.get("hooks", {})
    if not isinstance(hooks, dict) or not all(
        isinstance(hooks.get(event, []), list) for event in entries.EVENTS
    ):
        raise ConfigError(f'{path}: "hooks" must hold a list for each event; fix it first')
    if (changed := entries.with_ours(hooks, argv)) != hooks:
        _rewrite(path, document | {"hooks": changed})


def remove_hooks(path: Path) -> bool:
    """Returns whether there were any."""
    document = settings.read(path)
    hooks = document.get("hooks")
    if not isinstance(hooks, dict) or (others := entries.without_ours(hooks)) == hooks:
        return False
    document["hooks"] = others
    if not others:
        del document["hooks"]
    _rewrite(path, document)
    return True


def _rewrite(path: Path, document: Document) -> None:
    """Keep the file's mode, indentation and line ends, and any link that leads to it."""
    path = path.resolve()
    old, mode = b"", 0o600
    with suppress(FileNotFoundError):
        old, mode = path.read_bytes(), stat.S_IMODE(path.stat().st_mode)
    indent = re.search(rb'\n([ \t]+)"', old)
    text = json.dumps(document, indent=indent[1].decode() if indent else 2, ensure_ascii=False)
    text = f"{text}\n".replace("\n", "\r\n" if b"\r\n" in old else "\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode(errors="backslashreplace"), mode)
    path.chmod(mode)  # the umask may have narrowed it


def plugin_folder() -> Path:
    """The client loads a plugin that lies here by itself, with no marketplace or setting."""
    return settings.user_folder() / "skills/workpen"


def plugin_files(argv: Sequence[str]) -> dict[str, bytes]:
    files = {name: (_SHIPPED / name).read_bytes() for name in _FILES}
    return files | {_COMMAND: f"export const COMMAND = {json.dumps(list(argv))};\n".encode()}


def has_plugin() -> bool:
    folder = plugin_folder()
    manifest = read_json(folder / _MANIFEST, None) if is_folder(folder) else None
    return isinstance(manifest, dict) and manifest.get("name") == "workpen"


def add_plugin(argv: Sequence[str]) -> bool:
    """Returns False if something of the user's is in its place."""
    folder = plugin_folder()
    if (folder.exists() or folder.is_symlink()) and not (has_plugin() or _is_unfinished(folder)):
        return False
    for name, content in plugin_files(argv).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content, 0o666)
    return True


def _is_unfinished(folder: Path) -> bool:
    """Whether an install was killed here before its first file was in place."""
    return is_folder(folder) and all(
        entry.is_dir() or path.startswith(f"{_MANIFEST}.") for path, entry in walk(folder)
    )


def remove_plugin() -> bool:
    """Returns whether it was there."""
    if not has_plugin():
        return False
    delete_tree(plugin_folder())
    with suppress(OSError):
        plugin_folder().parent.rmdir()
    return True


def plugin_line() -> str:
    """What loads the plugin for one session, as it is shipped. It finds workpen on PATH."""
    return shlex.join(["claude", "--plugin-dir", str(_SHIPPED)])
