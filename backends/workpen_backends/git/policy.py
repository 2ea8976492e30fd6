"""What the user's settings would add to `git merge`."""

from workpen_backends.git.runner import Git


def merge_options(git: Git, branch: str | None) -> set[str]:
    options = set(git.config.get(f"branch.{branch}.mergeoptions", "").split())
    if "merge.ff" in git.config and not options & {"--ff", "--no-ff", "--ff-only"}:
        if git.config["merge.ff"] == "only":
            options.add("--ff-only")
        elif not git.enabled("merge.ff"):
            options.add("--no-ff")
    if git.enabled("merge.verifysignatures") and "--no-verify-signatures" not in options:
        options.add("--verify-signatures")
    return options


def is_signed(git: Git, commit: str) -> bool:
    verdict = git("rev-list", "-1", "--no-commit-header", "--format=%G?", commit).text
    return verdict in ("G", "U")
