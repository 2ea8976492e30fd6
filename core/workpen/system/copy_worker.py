"""The loop that copies many files, and checks each on the way. `bulk_copy` is the way to use it.

It also runs as a program, which has to start quickly. So it imports nothing of workpen's.
"""

import hashlib
import marshal
import os
import stat
import sys
import time

BLOCK = 1 << 20

_FICLONE = 0x40049409  # ioctl_ficlone(2)
_TICK = 10**8
"""Nanoseconds after which a filesystem that shares blocks gives a write a new change time."""

if sys.platform == "win32":
    _READ, _CREATE = os.O_BINARY, os.O_BINARY | os.O_WRONLY | os.O_CREAT | os.O_EXCL
else:
    import fcntl

    # Opening a named pipe would wait for a writer.
    _READ, _CREATE = os.O_NOFOLLOW | os.O_NONBLOCK, os.O_WRONLY | os.O_CREAT | os.O_EXCL

Order = tuple[str, str, int, int | None, bytes, bytes, bytes]
"""See `bulk_copy.copy_files`."""

Stamp = tuple[int, int, int, int, int, int, int]
"""A copy's change time, modification time, device, inode, owner, group and size."""


def clone_file(source: int, target: int) -> bool:
    """Copy by sharing blocks. False if the filesystem cannot."""
    if sys.platform == "linux":
        try:
            fcntl.ioctl(target, _FICLONE, source)
        except OSError:
            return False
    return sys.platform == "linux"


class Copier:
    """One share of the files. Its `seconds` are times for copies, which no other share has."""

    def __init__(
        self, source: str, target: str, algorithm: str, header: bytes, seconds: list[int]
    ) -> None:
        self._source, self._target = source, target
        self._hash, self._header = getattr(hashlib, algorithm), header
        self._seconds, self._of_size = seconds, dict[int, int]()
        self._can_clone = True

    def copy(self, order: Order) -> Stamp | None:
        """None if the file cannot be read, fails a condition, or finds its place taken."""
        origin, path, mode, date, prefix, digest, unless = order
        try:
            reader = os.open(f"{self._source}/{origin}", _READ)
        except OSError:
            return None
        try:
            before, content = os.fstat(reader), None
            if not stat.S_ISREG(before.st_mode):
                return None
            is_settled = before.st_ctime_ns < time.time_ns() - _TICK
            if digest or unless:
                content = self._check(reader, before.st_size, prefix, digest, unless)
                if content is None or not (is_settled or len(content) == before.st_size):
                    return None
            if (writer := _create(f"{self._target}/{path}", mode)) is None:
                return None
            try:
                is_cloned = is_settled and self._clone(reader, writer)
                is_from_memory = not is_cloned and content and len(content) == before.st_size
                if is_from_memory and content:
                    _write(writer, content)
                elif not is_cloned:
                    _transfer(reader, writer, before.st_size)
                date = self._own_date(before.st_size) if date is None else date
                os.utime(writer if _BY_DESCRIPTOR else f"{self._target}/{path}", ns=(date, date))
                it = os.fstat(writer)
            except OSError as error:
                raise OSError(error.errno, error.strerror, f"{self._target}/{path}") from error
            finally:
                os.close(writer)
            if digest and not is_from_memory and os.fstat(reader).st_ctime_ns != before.st_ctime_ns:
                os.unlink(f"{self._target}/{path}")  # it has changed since it was checked
                return None
        finally:
            os.close(reader)
        times = it.st_ctime_ns, it.st_mtime_ns
        return *times, it.st_dev, it.st_ino, it.st_uid, it.st_gid, it.st_size

    def _check(
        self, reader: int, size: int, prefix: bytes, digest: bytes, unless: bytes
    ) -> bytes | None:
        """The last block, which is all of a small file; or None if a condition fails."""
        prefix = self._header % size + prefix if self._header else prefix
        found, block = self._hash(prefix, usedforsecurity=False), b""
        while size:
            if not (block := os.read(reader, min(size, BLOCK))) or (unless and unless in block):
                return None
            if digest:
                found.update(block)
            size -= len(block)
        return None if digest and found.digest() != digest else block

    def _own_date(self, size: int) -> int:
        """With the same size and second, `cp -p one other` would be an edit that no VCS sees."""
        earlier = self._of_size[size] = self._of_size.get(size, -1) + 1
        return self._seconds[earlier % len(self._seconds) if size else 0] * 10**9

    def _clone(self, reader: int, writer: int) -> bool:
        self._can_clone = self._can_clone and clone_file(reader, writer)
        return self._can_clone


_BY_DESCRIPTOR = os.utime in os.supports_fd


def _create(path: str, mode: int) -> int | None:
    try:
        try:
            return os.open(path, _CREATE, mode)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            return os.open(path, _CREATE, mode)
    except (FileExistsError, NotADirectoryError):  # as where letter case makes no difference
        return None


def _transfer(reader: int, writer: int, size: int) -> None:
    os.lseek(reader, 0, os.SEEK_SET)
    while size and (block := os.read(reader, min(size, BLOCK))):
        _write(writer, block)
        size -= len(block)


def _write(writer: int, block: bytes) -> None:
    while block:
        block = block[os.write(writer, block) :]


def main() -> None:
    """Read a copier's arguments and its orders; write the stamps, or what an `OSError` holds."""
    arguments, orders = marshal.loads(sys.stdin.buffer.read())
    try:
        answer = marshal.dumps(list(map(Copier(*arguments).copy, orders)))
    except OSError as error:
        answer = marshal.dumps((error.errno, error.strerror, error.filename))
    sys.stdout.buffer.write(answer)


if __name__ == "__main__":
    main()
