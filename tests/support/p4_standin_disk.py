"""What the Perforce STAND-IN has a client do with its files [client]. See p4_standin.py.

The server never touches them itself. The client converts line ends and character sets, tells a
new file's type, applies P4IGNORE and P4CLIENTPATH, and reports its own failures to the user.
"""

import hashlib

_TYPES = {"text": 0, "binary": 1, "symlink": 4, "unicode": 8, "utf8": 0x14, "utf16": 0x18}
_EXECUTABLE = 2
_LINE_ENDS = ("local", "unix", "mac", "win", "share")
_BLOCK = 1 << 16


class Disk:
    def __init__(self, link, form):
        self._link, self._options = link, form["Options"].split()
        self._line_end = _LINE_ENDS.index(form["LineEnd"])

    def write(self, path, filetype, data, *, writable=False, guard=None):
        """Whether the client has written it. `guard` comes from `guard()`."""
        modes = {"type": self._code(filetype), "perms": self.permissions(filetype, writable)}
        self._link.call("client-OpenFile", path=path, handle="sync", **modes, **guard or {})
        for start in range(0, len(data), _BLOCK):
            self._link.call("client-WriteFile", handle="sync", data=data[start : start + _BLOCK])
        self._link.call("client-CloseFile", handle="sync", commit="")
        return self._succeeded()

    def delete(self, path, *, guard=None):
        rmdir = "" if "rmdir" in self._options else None
        self._link.call("client-DeleteFile", path=path, handle="sync", rmdir=rmdir, **guard or {})
        return self._succeeded()

    def guard(self, synced):
        """How `noclobber` protects a file: by its mode, or under `allwrite` its digest [help]."""
        if "clobber" in self._options:
            return {}
        if "allwrite" in self._options and synced is not None:
            return {"digest": _digest(synced), "digestType": "md5"}
        return {"noclobber": ""}

    def read(self, path, filetype, *, permissions=None):
        """The file in the depot's form, or None if the client cannot send it."""
        answers = self._link.ask(
            "client-SendFile",
            **{step: step for step in ("handle", "open", "write", "decline")},
            path=path,
            type=self._code(filetype),
            perms=permissions,
        )
        return b"".join(it.data for it in answers["write"]) if answers["confirm"] else None

    def compare(self, path, filetype, data):
        """`same`, `exists` or `missing`, or None if the client will not look."""
        code = self._code(filetype)
        answers = self._link.ask("client-CheckFile", path=path, type=code, digest=_digest(data))
        return next((it["status"] for it in answers["confirm"]), None)

    def detect_type(self, path, *, ignore):
        """None for a file that cannot be added."""
        answers = self._link.ask("client-CheckFile", path=path, ignore="" if ignore else None)
        found = next((it["type"] for it in answers["confirm"]), None)
        if found and found.startswith("x"):
            return f"{found[1:]}+x"
        return "binary+F" if found == "ubinary" else found

    def make_writable(self, path, filetype):
        self._link.call("client-ChmodFile", path=path, type=self._code(filetype), perms="rw")

    def move(self, source, target, filetype):
        answers = self._link.ask(
            "client-MoveFile", path=source, path2=target, type=self._code(filetype)
        )
        return bool(answers["confirm"])

    def scan(self, root):
        """The files below `root` that are not ignored."""
        answers = self._link.ask(
            "client-ReconcileAdd", dir=root, traverse="", mapTable=[f"{root}/..."]
        )
        return [path for it in answers["confirm"] for key, path in it.items() if key[:4] == "file"]

    def permissions(self, filetype, writable=False):
        always = "allwrite" in self._options or "w" in filetype.partition("+")[2]
        return "rw" if writable or always else "ro"

    def _succeeded(self):
        return bool(self._link.ask("client-Ack", handle="sync", decline="decline")["confirm"])

    def _code(self, filetype):
        """One digit each for the type, the line ends and compression. The first goes past F."""
        base, _, modifiers = filetype.partition("+")
        number = _TYPES[base] | _EXECUTABLE * ("x" in modifiers)
        line_end = 0 if base in ("binary", "symlink") else self._line_end
        return f"{number if number < 10 else chr(ord('A') + number - 10)}{line_end}0"


def _digest(data):
    return hashlib.md5(data).hexdigest().upper()
