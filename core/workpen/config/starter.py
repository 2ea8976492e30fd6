"""The first `.workpen.toml` for a project, worked out from its files.

`setup` is trusted unseen, so every word of it comes from this module and none from the project.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from workpen.errors import WorkpenError
from workpen.system.files import children, is_folder

_VENVS = (".venv", "venv", "env")
_USUAL_PARTS = ("api", "app", "backend", "client", "docs", "frontend", "server", "ui", "web")
"""The subfolders that `setup` can name. Any other's dependencies are only copied."""
_PLAIN_BUILDERS = {"flit-core", "hatchling", "poetry-core", "setuptools", "uv-build", "wheel"}
"""They put no generated file, such as a version module or an extension, among the sources."""
_PLAIN_PATH = re.compile(r"(?!.*\.\.)[\w@*][\w@*. -]*(/[\w@*][\w@*. -]*)*")


class Step(NamedTuple):
    needs: str
    """A file without which it is skipped: the base may lack what the main checkout has."""
    command: str


class Tool(NamedTuple):
    name: str
    copy: list[str]
    steps: list[Step]
    program: str = ""


class Starter(NamedTuple):
    tools: list[str]
    copy: list[str]
    setup: str
    notes: list[str]

    @property
    def text(self) -> str:
        copy = f"copy = {json.dumps(self.copy, ensure_ascii=False)}"
        setup = f"setup = '''\n{self.setup}'''"
        return "\n".join(
            [
                "# Ignored folders of which each workspace gets its own copy.",
                copy if self.copy else '# copy = [".venv", "node_modules"]',
                "",
                "# Runs in each new workspace, after the copy. If it fails, the create is undone.",
                "# After you change a command here, run `workpen trust`.",
                setup if self.setup else '# setup = "make dependencies"',
                "",
                "# Must pass before a merge or a publish.",
                '# check = "make test"',
                "",
            ]
        )


def dependency_folders(source: Path) -> list[str]:
    """The folders of installed dependencies at the top of a checkout."""
    signs = {name: f"{name}/pyvenv.cfg" for name in _VENVS}
    signs |= {"node_modules": "package.json", "target": "Cargo.toml"}
    return [it for it in signs if os.path.isfile(source / signs[it]) and is_folder(source / it)]


def propose(source: Path) -> Starter:
    """For the top of the checkout, and for each subfolder in which dependencies are installed."""
    tools, copy, lines, notes = [], [], [], []
    parts = [it for it in sorted(children(source)) if _is_part(it)]
    for folder, prefix in [(source, ""), *((it, f"{it.name}/") for it in parts)]:
        for tool in _tools(folder, prefix):
            tools.append(tool.name)
            copy += [prefix + it for it in tool.copy]
            if not tool.steps:
                continue
            if prefix and folder.name not in _USUAL_PARTS:
                notes.append(f"`setup` does not run {tool.name} in {prefix}; add that if you wish")
            elif tool.program and not shutil.which(tool.program):
                notes.append(f"{tool.program} is not on PATH, so its lines are comments")
                lines += [f"# {_line(step, prefix)}" for step in tool.steps]
            else:
                lines += [_line(step, prefix) for step in tool.steps]
    if not tools:
        notes.append("found no uv, pip, poetry, npm, pnpm, yarn or cargo project")
    elif absent := [it for it in copy if "*" not in it and not is_folder(source / it)]:
        notes.append(f"nothing to copy until the main checkout has {', '.join(absent)}")
    setup = "".join(f"{line}\n" for line in ["set -e", *lines]) if lines else ""
    return Starter(list(dict.fromkeys(tools)), list(dict.fromkeys(copy)), setup, notes)


def _is_part(folder: Path) -> bool:
    is_plain = bool(_PLAIN_PATH.fullmatch(folder.name)) and "*" not in folder.name
    return is_plain and is_folder(folder) and bool(dependency_folders(folder))


def _line(step: Step, prefix: str) -> str:
    command = f"(cd ./{prefix}; {step.command})" if prefix else step.command
    needs = prefix + step.needs
    return f"[ ! -e {needs} ] || {command}" if needs else command


def _tools(folder: Path, prefix: str) -> Iterator[Tool]:
    if python := _python(folder, prefix):
        yield python
    if os.path.isfile(folder / "package.json"):
        yield _node(folder, is_top=not prefix)
    if os.path.isfile(folder / "Cargo.toml"):
        yield Tool("cargo", ["target"], [])  # it fetches and builds what it lacks by itself


def _python(folder: Path, prefix: str) -> Tool | None:
    project = _toml(folder / "pyproject.toml")
    venv = next((it for it in dependency_folders(folder) if it in _VENVS), None)
    if os.path.isfile(folder / "uv.lock"):
        # Without --inexact, uv would uninstall the extras and groups that were copied.
        command = "UV_PROJECT_ENVIRONMENT=.venv uv sync --quiet --frozen --inexact"
        command += " --all-packages" * (_at(project, "tool", "uv", "workspace") is not None)
        return Tool("uv", [".venv"], [Step("uv.lock", command)], "uv")
    if os.path.isfile(folder / "poetry.lock"):
        # Poetry would install into an active venv, or into a new one that outlives the workspace.
        command = (
            "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true"
            " POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
        )
        command += " --no-root" * (venv == ".venv" and not _is_installed(folder, venv))
        return Tool("poetry", [".venv"], [Step("poetry.lock", command)], "poetry")
    return _pip(folder, prefix, project, venv)


def _pip(folder: Path, prefix: str, project: dict[str, Any], venv: str | None) -> Tool | None:
    lists = [it for it in ("requirements.txt", "requirements-dev.txt") if _read(folder / it)]
    has_script = os.path.isfile(folder / "setup.py")
    is_package = has_script or "project" in project or "build-system" in project
    is_editable = _is_installed(folder, venv) if venv else is_package and not lists
    if not (venv or lists or is_editable):
        return None
    # uv puts no pip into its venvs.
    by_uv = bool(venv and re.search(r"(?m)^uv = ", _read(folder / venv / "pyvenv.cfg")))
    venv = venv or ".venv"
    make = f"uv venv --quiet {venv}" if by_uv else f"python3 -m venv {venv}"
    install = f"{venv}/bin/python -m pip install --quiet"
    install = f"uv pip install --quiet --python {venv}/" if by_uv else install

    steps = [Step(it, f"{install} -r {it}") for it in lists]
    if is_editable:
        manifest, command = "setup.py" if has_script else "pyproject.toml", f"{install} -e ."
        if not has_script and _builds_plainly(project):  # then its seconds can mostly be saved
            make = f"{{ {make}; [ ! -e {manifest} ] || {command}; }}"
            command = f'cmp -s {manifest} "$WORKPEN_SOURCE/{prefix}{manifest}" || {command}'
        steps.append(Step(manifest, command))
    if steps:
        steps.insert(0, Step("", f"[ -d {venv} ] || {make}"))
    return Tool("pip", [venv], steps, "uv" if by_uv else "python3")


def _is_installed(folder: Path, venv: str) -> bool:
    """Whether the venv has the project in `folder` as an editable install."""
    from urllib.parse import unquote

    packages = "lib/*/site-packages"
    origins = map(_json, (folder / venv).glob(f"{packages}/*.dist-info/direct_url.json"))
    urls = [str(it.get("url")) for it in origins if _at(it, "dir_info", "editable")]
    links = [_read(it).partition("\n")[0] for it in (folder / venv).glob(f"{packages}/*.egg-link")]
    is_named = any(Path(unquote(it).removeprefix("file://")) == folder for it in urls)
    return is_named or any(Path(it).is_relative_to(folder) for it in links)


def _builds_plainly(project: dict[str, Any]) -> bool:
    required = _strings(_at(project, "build-system", "requires"))
    names = {re.split(r"[^\w-]", it)[0].lower().replace("_", "-") for it in required}
    return names <= _PLAIN_BUILDERS and not _at(project, "tool", "setuptools", "ext-modules")


def _node(folder: Path, *, is_top: bool) -> Tool:
    manifest = _json(folder / "package.json")
    members = _at(manifest, "workspaces", "packages") or manifest.get("workspaces")
    listed = re.search(r"(?m)^packages:(.*(\n([\s#-].*)?)*)", _read(folder / "pnpm-workspace.yaml"))
    if listed:
        members = re.findall(r"""[^\s,'"\[\]]+""", re.sub(r"#.*", "", listed[1]))
    # `copy` has no `**`. Members that lie deeper than this get their packages from `setup`.
    patterns = (
        re.sub(r"\*\*+", levels, it.removeprefix("./").rstrip("/"))
        for it in _strings(members)
        for levels in ("*", "*/*")
    )
    copy = ["node_modules", *(f"{it}/node_modules" for it in patterns if _PLAIN_PATH.fullmatch(it))]

    def using(name: str, needs: str, options: str) -> Tool:
        return Tool(name, copy, [Step(needs, f"{name} install {options}")], name)

    if os.path.isfile(folder / "pnpm-lock.yaml"):
        return using("pnpm", "pnpm-lock.yaml", "--frozen-lockfile")
    if os.path.isfile(folder / "yarn.lock"):
        is_classic = "\n__metadata:" not in _read(folder / "yarn.lock")
        return using("yarn", "yarn.lock", "--frozen-lockfile" if is_classic else "--immutable")
    is_locked = any(
        os.path.isfile(folder / it) for it in ("package-lock.json", "npm-shrinkwrap.json")
    )
    is_anothers = (
        listed
        or any(os.path.isfile(folder / it) for it in ("bun.lock", "bun.lockb", "deno.lock"))
        or not str(manifest.get("packageManager", "npm")).startswith("npm")
    )
    if is_locked or (is_top and not is_anothers):
        # Not `npm ci`, which begins by deleting node_modules.
        return using("npm", "package.json", "--no-save --no-audit --no-fund")
    return Tool("node", copy, [])


def _read(path: Path) -> str:
    """Enough of a file to tell the tool by, or nothing."""
    if not os.path.isfile(path):
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(1 << 20)


def _json(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise WorkpenError(f"{path} is not valid JSON: {error}") from error
    return document if isinstance(document, dict) else {}


def _toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise WorkpenError(f"{path} is not valid TOML: {error}") from error


def _at(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _strings(value: object) -> list[str]:
    return [it for it in value if isinstance(it, str)] if isinstance(value, list) else []
