"""The `workpen` command. Starting and ending Python is most of a quick command's time."""

import gc
import sys


def main() -> None:
    gc.disable()  # imports make many objects, and no garbage
    if sys.argv[1:] == ["claude", "hook"]:
        from workpen.claude import triage

        if triage.answer_if_routine():
            return
    from workpen.cli import execute

    gc.freeze()
    gc.enable()
    status = execute()
    gc.freeze()  # or the interpreter would search all objects for cycles as it exits
    sys.exit(status)


if __name__ == "__main__":
    main()
