"""The line diff and the three-way merge, judged by git and Subversion."""

import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workpen import LARGE_FILE, Diff, file_diff, merge_text

SEED = int(os.environ.get("CONTRACT_SEED", "0"))
lines = st.sampled_from([b"a\n", b"b\r\n", b"--c\n", b"++d\n", b"\xff", b"e\r", b"f\n" * 7])
texts = st.lists(lines, max_size=8).map(b"".join)
files = st.none() | st.tuples(texts, st.sampled_from(["file", "executable"]))
files |= st.tuples(st.sampled_from([b"here", b"there"]), st.just("link"))


def run(folder, *command, **options):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, **options).stdout


def read(file):
    if file.is_symlink():
        return os.fsencode(file.readlink()), "link"
    if file.exists():
        return file.read_bytes(), "executable" if file.stat().st_mode & 0o100 else "file"
    return None


@settings(derandomize=True, database=None, deadline=None, max_examples=120)
@given(old=files, new=files, name=st.sampled_from(["f", "a b", 'q"\té']))
def test_git_applies_our_diffs(old, new, name):
    (before, old_mode), (after, new_mode) = old or (None, "file"), new or (None, "file")
    patch = file_diff(name, before, after, old_mode=old_mode, new_mode=new_mode)
    if old == new:
        assert not patch
        return
    assert {change.path for change in Diff(patch).files} == {name}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, name)
        if old_mode == "link":
            file.symlink_to(before.decode())
        elif old:
            file.write_bytes(before)
            file.chmod(0o755 if old_mode == "executable" else 0o644)
        run(folder, "git", "apply", input=patch)
        assert read(file) == new


def test_a_large_file_is_named_without_its_content():
    named = file_diff("f", b"", b"", large=True)
    assert Diff(named).files == [("f", 0, 0, True)]
    assert file_diff("f", b"", b"x" * (LARGE_FILE + 1)) == named
    assert b"new file mode" in file_diff("f", None, b"", large=True)


def three_versions(chance, size):
    """A base and two descendants, whose edits often touch, overlap or are the same."""
    ends = chance.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\n", b"\r\n", b"\r"]])
    kinds = chance.choice([1, 2, 3, 8, 10 * size + 1])

    def some(count):
        return [b"%d" % chance.randrange(kinds) + chance.choice(ends) for _ in range(count)]

    base = some(size)
    if chance.random() < 0.3:
        base = (base[: chance.randint(1, 5)] * size)[:size]
    near = chance.randint(0, size)

    def edit():
        start = chance.choice([near + chance.randint(0, 3), chance.randint(0, size)])
        reach = chance.choice([2, 2, size // 8])
        source = chance.randint(0, size)
        moved = base[source : source + chance.randint(0, reach)]
        added = chance.choice([some(chance.randint(0, 2)), moved, [b"new" + ends[0]]])
        return start, start + chance.randint(0, reach), added

    both = [edit() for _ in range(chance.choice([0, 0, 1]))]
    versions = [base, [*base], [*base]]
    for version in versions[1:]:
        for start, end, added in sorted(both + [edit() for _ in range(chance.randint(1, 2))])[::-1]:
            version[start:end] = added
    unended = chance.choice([0, 0, 0, 0.5, 1])
    joined = [b"".join(version) for version in versions]
    return [text.rstrip() if chance.random() < unended else text for text in joined]


@pytest.mark.skipif(not shutil.which("svnadmin"), reason="needs Subversion")
def test_a_merge_gives_what_svn_update_gives(tmp_path):
    chance = random.Random(SEED)
    sizes = [*range(20)] * 15 + [70, 150, 300] * 60 + [5000] * 12
    cases = {f"f{number}": three_versions(chance, size) for number, size in enumerate(sizes)}
    checkout = tmp_path / "checkout"

    def write(version):
        for name, versions in cases.items():
            (checkout / name).write_bytes(versions[version])

    run(tmp_path, "svnadmin", "create", "repository")
    run(tmp_path, "svn", "checkout", (tmp_path / "repository").as_uri(), checkout)
    write(0)
    run(checkout, "svn", "add", *cases)
    run(checkout, "svn", "commit", "-m", "base")
    write(2)
    run(checkout, "svn", "commit", "-m", "theirs")
    run(checkout, "svn", "update", "-r1")
    write(1)
    run(checkout, "svn", "update", "--accept=postpone")

    conflicts = {file.stem for file in checkout.glob("*.mine")}
    assert len(cases) / 10 < len(conflicts) < len(cases) * 9 / 10
    for name, versions in cases.items():
        expected = None if name in conflicts else (checkout / name).read_bytes()
        assert merge_text(*versions) == expected, name


@pytest.mark.parametrize("change", ["repetitive", "rewritten", "reversed", "shuffled"])
def test_long_files_are_quick(change):
    chance = random.Random(0)
    old = [b"%d\n" % (line % 7 if change == "repetitive" else line) for line in range(20_000)]
    new = {
        "repetitive": [line for line in old if chance.random() > 0.01],
        "rewritten": [b"new " + line for line in old],
        "reversed": old[::-1],
        "shuffled": chance.sample(old, len(old)),
    }[change]
    base, ours = (b"".join([b"first\n", b"second\n", *body]) for body in (old, new))
    started = time.process_time()
    merged = merge_text(base, ours, base.replace(b"first", b"1st"))
    assert time.process_time() - started < (1 if change == "repetitive" else 4)
    assert merged == ours.replace(b"first", b"1st")
