"""What git has begun in a checkout and not finished."""

from pathlib import Path

FILES = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or am",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "series of picks",
    "BISECT_LOG": "bisect",
}


def under_way(git_dir: Path) -> list[str]:
    return [operation for file, operation in FILES.items() if (git_dir / file).exists()]
