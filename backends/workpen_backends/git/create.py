"""Making a worktree: choosing its commit, and checking it out now or ahead of time."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from workpen import (
    CommandFailed,
    ConfigError,
    Progress,
    StaleSpare,
    UsageError,
    Workspace,
    delete_tree,
    request_number,
)
from workpen_backends.git import copied_checkout, entry, ignore, layout, submodules
from workpen_backends.git.hooks import Hooks
from workpen_backends.git.remote import Remote
from workpen_backends.git.repository import GitRepository, stored
from workpen_backends.git.requests import Requests
from workpen_backends.git.runner import Git, lines
from workpen_backends.git_common.requests import StoredRequest, take_if_named

_INVALID = r"[\x00-\x20\x7f~^:?*\[\\]|@\{|//|^/|/$|\.lock/|^HEAD$"
_CONVERTS = re.compile(r"(filter|lfs|attr)\..*|core\.(autocrlf|eol|symlinks|filemode|.*encoding)")


class Create(GitRepository):
    _shared_base: str | None = None
    """What `resolve` found, if it is the user's commit or the remote's."""
    _followed: str | None = None
    """The branch that `resolve` took it from."""
    _request: StoredRequest | None = None

    def resolve(self, base: str) -> str:
        if request_number(base) is not None:
            self._request = Requests(self).fetch(base)
            self._shared_base = self._request["head"]
        else:
            self._shared_base = Remote(self).fresh() if base == "fresh" else None
        if self._shared_base:
            return self._shared_base

        inside, is_head = self.context.inside, base in ("fresh", "head")
        is_ours = inside and inside.backend == "git"
        start = self.context.start
        here = self.git if start == self.context.source else Git(start)
        here = self.refs_of(inside) if inside and is_ours else here
        if is_head:  # one process for both, because this is the path of most creates
            found = here("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", ok=None)
            commit, name, *_ = ("", "") if found.status else found.text.split("\n")
            self._followed = name if name.startswith("refs/heads/") else None
        else:
            commit, self._followed = self.find_commit(here, base)
        if not commit and is_head:
            here("rev-parse", "--git-dir")  # raises if git refuses the repository as unsafe
            raise UsageError(f"{self.context.source} has no commit yet; make one first")
        if not commit:
            raise UsageError(f"{base!r} is no commit here; give fresh, head or a revision")
        self._shared_base = commit if is_head and not inside else None
        return commit

    def fetch(self) -> None:
        Remote(self).fresh()
        Remote(self).fetch_receiver()

    def find_commit(self, here: Git, name: str) -> tuple[str, str | None]:
        """A revision's commit, or "", and the branch that it names. A remote branch is fetched."""
        found = here("rev-parse", "--verify", "--quiet", "--end-of-options", name, ok=(0, 1))
        commit = (found.status == 0 and here.commit(found.text)) or ""
        ref = here.branch_named(name) if commit else None
        if commit:
            is_remote = bool(ref and ref.startswith("refs/remotes/"))
        else:
            is_remote = not any(it.name == name for it in self.context.live())
        if (
            is_remote
            and not re.search(_INVALID, name)
            and (there := Remote(self).find_branch(name))
        ):
            return there[2], f"refs/remotes/{there[0]}/{there[1]}"
        return commit, ref

    def fork_point(self, tip: str, *others: str | None) -> str | None:
        """Where `tip` leaves the main checkout's history, the default branch's and `others`."""
        lines = ["HEAD", *filter(None, [Remote(self).last_known_tip(), *others])]
        return self.git("merge-base", tip, *lines, ok=None).text or None

    def plan(self, workspace: Workspace, reuse: bool) -> None:
        is_chosen = workspace.branch_state.is_chosen
        # Some valid workspace names would be refused by git-check-ref-format(1).
        name = re.sub(r"\.(?=\.|$|lock$)|(?:^|(?<=/))[.-]", "_", workspace.branch or "")
        prefixes = ("refs/", *(f"{it}/" for it in Remote(self).urls)) if is_chosen else ()
        if name.startswith(prefixes):
            raise UsageError(f"give the branch by its own name, without {name.partition('/')[0]}/")
        if re.search(_INVALID, name):
            if is_chosen:
                raise UsageError(f"git does not allow a branch named {workspace.branch!r}")
            raise ConfigError(f"git does not allow a branch named {name!r}; check branch_prefix")
        workspace.branch = name
        stored(workspace)["entry"] = layout.ENTRY_PREFIX + workspace.id
        stored(workspace)["trash_ref"] = f"refs/workpen/trash/{workspace.id}/objects"
        stored(workspace)["base_is_shared"] = workspace.base == self._shared_base
        stored(workspace)["bases"] = {workspace.base: self._followed}
        if (request := self._request) and take_if_named(workspace, request):
            stored(workspace)["bases"] = {}
            base_tip = Requests(self).base_tip(request)
            workspace.fork = self.fork_point(request["head"], base_tip) or workspace.base
        set_ceiling(workspace)

    def create(self, workspace: Workspace) -> None:
        ignore.hide_workspace(self, workspace)
        workspace.path.mkdir()
        git = entry.make(self, workspace)
        self._check_out(workspace, git, workspace.base)

    def check_out_aside(self, workspace: Workspace, folder: Path, home: Path, commit: str) -> None:
        """A detached worktree like `workspace`, which git does not list."""
        aside = replace(workspace, path=folder, home=home / folder.name)
        aside.home.mkdir()
        folder.mkdir()
        git, git_dir = entry.make_unlisted(self, aside), self.saved_entry(aside)
        layout.link(aside, git_dir, git_dir)
        git("update-ref", "--no-deref", "HEAD", commit)
        self._check_out(aside, git, commit)
        for source in (workspace.path, workspace.source):
            submodules.populate(git, source, self.context.timeout)

    def finish(self, workspace: Workspace) -> None:
        self.register(workspace)
        self.set_lock(workspace, None)
        if (self.main_git_dir / "commondir").exists():
            (self.main_git_dir / layout.MAIN_MARK).touch()
        submodules.populate(self.inside(workspace), workspace.source, self.context.timeout)
        if self.ran_hooks:
            Hooks(self).after_create(workspace)

    @cached_property
    def ran_hooks(self) -> bool:  # type: ignore[override]
        return Hooks(self).exists("post-checkout")

    def spare_key(self) -> str:
        config = self.git.config
        user = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", "attributes")
        files = [config.get("core.attributesfile", user), self.common / "info" / "attributes"]
        paths = [Path(os.path.expanduser(file)) for file in (*files, "/etc/gitattributes")]
        facts = (
            sorted(item for item in config.items() if _CONVERTS.fullmatch(item[0])),
            [path.read_bytes() if path.is_file() else None for path in paths],
            [os.environ.get(name) for name in ("GIT_LFS_SKIP_SMUDGE", "GIT_ATTR_SOURCE")],
            *self._filter_programs(),
            *filter(None, [self.hooks_inside]),  # which a sparse checkout holds too
        )
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def _filter_programs(self) -> Iterator[tuple[str, int]]:
        """Each program or script that a filter's command names, with its change time."""
        for key, command in sorted(self.git.config.items()):
            is_filter = re.fullmatch(r"filter\..+\.(smudge|process)", key)
            for word in re.findall(r"""[^\s"';|&]+""", command) if is_filter else ():
                file = self.context.source / os.path.expanduser(shutil.which(word) or word)
                if os.path.isfile(file):
                    yield word, file.stat().st_ctime_ns

    def prepare(self, spare: Workspace) -> list[str]:
        spare.path.mkdir()
        git = entry.make_unlisted(self, spare).with_index(spare.home / "index")
        if not self._check_out(spare, git, spare.base):
            # Until the index is from a later second than a file, git reads that whole to compare.
            time.sleep(1.05)
            git("update-index", "--refresh", "--force-write-index")
        delete_tree(self.saved_entry(spare))
        return []

    def files_intact(self, spare: Workspace) -> bool:
        """git compares each file's inode, size and times with the index, on several threads."""
        git = self.unregistered(spare.path, spare.home / "index")
        config = {"core.preloadIndex": "true", "core.sparseCheckout": "false"}
        found = git("diff-files", "--quiet", "--ignore-submodules", config=config, ok=None)
        return found.status == 0

    def adopt(self, workspace: Workspace, spare: Workspace) -> None:
        moves = spare.base != workspace.base
        if moves and _attributes_differ(self.git, spare.base, workspace.base):
            raise StaleSpare("its files were converted under other attributes")
        ignore.hide_workspace(self, workspace)
        git = entry.make(self, workspace)
        (spare.home / "index").rename(self.git_dir(workspace) / "index")
        spare.path.rename(workspace.path)
        try:
            if moves:
                self._read_tree(workspace, git, "-m", spare.base, workspace.base)
        except CommandFailed as error:
            self.unregister(workspace)
            delete_tree(self.saved_entry(workspace))
            raise StaleSpare(str(error)) from error

    def _check_out(self, workspace: Workspace, git: Git, commit: str) -> bool:
        """Fill an empty folder. True if git did not have to write any file itself."""
        assert git.git_dir
        left = None
        if not (workspace.sparse or self.is_bare) and copied_checkout.is_possible(self.git, git):
            index = git.index or git.git_dir / "index"
            left = copied_checkout.fill(self.context, self.git, git, index, commit)
        if left is None:
            self._read_tree(workspace, git, "--reset", commit)
        elif left:
            options = ("--force", "--index", "-z", "--stdin")
            git(
                "checkout-index",
                *options,
                input=lines(left, "\0"),
                config=self._settings(workspace),
            )
        return left == []

    def _settings(self, workspace: Workspace) -> dict[str, str]:
        sparse = str(bool(workspace.sparse)).lower()
        config = {"core.sparseCheckout": sparse, "core.sparseCheckoutCone": sparse}
        config |= {"index.sparse": "false"}
        if "checkout.workers" not in self.git.config:
            config["checkout.workers"] = "0"  # one for each core
        return config

    def _read_tree(self, workspace: Workspace, git: Git, *trees: str) -> None:
        """Unlike `reset --hard`, this locks only the worktree's own index."""

        def watch(stderr: bytes) -> None:
            if counts := re.findall(rb"\((\d+)/(\d+)\)", stderr[-200:]):
                self.context.progress(Progress("checking out", *map(int, counts[-1])))

        env = {"GIT_PROGRESS_DELAY": "0"}
        git("read-tree", "-u", "-v", *trees, config=self._settings(workspace), env=env, watch=watch)


def _attributes_differ(git: Git, one: str, other: str) -> bool:
    # Listing all that differs is quicker than a pathspec that must look into every tree.
    changed = git("diff-tree", "-r", "--name-only", "-z", one, other, ok=None)
    names = {path.rpartition("/")[2] for path in changed.fields}
    return changed.status != 0 or bool(names & {".gitattributes", ".lfsconfig"})


def set_ceiling(workspace: Workspace) -> None:
    """If the `.git` file is deleted, git in the workspace must not find the main checkout."""
    ceilings = (str(workspace.path.parent), os.environ.get("GIT_CEILING_DIRECTORIES"))
    workspace.env["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(filter(None, ceilings))
