"""The Perforce STAND-IN's commands for files. See p4_standin.py.

What they do is from [help], their fields are from [tags], and their messages from [errors]. Note
that a file which cannot be opened gets only a note.
"""

import os
import re
from pathlib import Path

from support.p4_standin_state import Change, Failure, Request, Revision, read, write
from workpen import walk


class FileCommands(Request):
    def _write(self, file, filetype, data):
        writable = "allwrite" in self.client.form["Options"].split() or file in self.client.opened
        write(self.client.local(file), filetype, data, writable)

    def p4_sync(self, flags, arguments):
        threads = int(flags.get("parallel", "0").removeprefix("threads="))
        if threads > self.depot.parallel_max:
            raise Failure(7044 if self.depot.parallel_max else 6940, "no parallel transfer")
        client = self.client
        for argument in arguments:
            if argument.endswith("#none"):
                assert "k" in flags, "the stand-in only forgets files"
                for file in self.matching(argument.removesuffix("#none"), client.have):
                    assert file not in client.opened
                    del client.have[file]
                continue
            wanted = {f: n for f, n in self.revisions(argument).items() if client.in_client(f)}
            due = {
                file: number
                for file, number in wanted.items()
                if client.have.get(file) != (None if self._is_deleted(file, number) else number)
            }
            if not due:
                self.warn(*((6532, "up to date") if wanted else (6519, "no such file")))
            for file, number in due.items():
                self.rows.append({"depotFile": file, "rev": str(number)})
                if "n" not in flags:
                    self._sync_one(file, number, "k" in flags)

    def _is_deleted(self, file, number):
        return self.revision(file, number).data is None

    def _sync_one(self, file, number, keep):
        client, revision = self.client, self.revision(file, number)
        if file in client.opened:  # is left alone, and needs a resolve
            assert not keep, "what `sync -k` does to an opened file is not documented"
            client.opened[file]["unresolved"] = "1"
        elif not keep:
            if file not in client.have and os.path.lexists(client.local(file)):
                raise Failure(8196, f"a writable file is in the way of {file}")
            self._write(file, revision.type, revision.data)
        client.have[file] = number
        if revision.data is None:
            del client.have[file]

    def p4_fstat(self, flags, arguments):
        assert (flags.get("O", "p"), flags.get("R", "o")) == ("p", "o")
        client = self.client
        for argument in arguments:
            if "R" in flags:
                found = {f: client.opened[f] for f in self.matching(argument, client.opened)}
            else:  # the head* fields describe the revision that was asked for [assumed]
                found = {
                    file: self._fields(file, n) for file, n in self.revisions(argument).items()
                }
            if not found:
                self.warn(6520, "not on the client")
            for file, fields in found.items():
                name = client.in_client(file) if "O" in flags else str(client.local(file))
                row = {"depotFile": file, "clientFile": name} | fields
                asked = flags["T"].split(",") if "T" in flags else row.keys() - {"rev"}
                self.rows.append({key: row[key] for key in asked if key in row})

    def _fields(self, file, number):
        revision, have = self.revision(file, number), self.client.have.get(file)
        return {
            "headRev": str(number),
            "headType": revision.type,
            "headAction": revision.action,
            "headChange": str(revision.change),
        } | ({"haveRev": str(have)} if have else {})

    def p4_filelog(self, flags, arguments):
        """Newest first, in the lists that P4.py's `processFilelog` reads [python].

        "moved into" is on the last revision that had the content [assumed].
        """
        (file,) = arguments
        history = self.depot.files[file]
        following = [*history[1:], None]
        targets = [it.moved if it and it.action == "move/delete" else "" for it in following]
        columns = {
            "rev": [str(number + 1) for number in range(len(history))],
            "action": [it.action for it in history],
            "type": [it.type for it in history],
            "how": [["moved into"] if target else None for target in targets],
            "file": [[target] if target else None for target in targets],
        }
        self.rows.append({"depotFile": file} | {key: it[::-1] for key, it in columns.items()})

    def p4_resolve(self, flags, arguments):
        assert flags == {"a": "y"}, "the stand-in merges nothing"
        for file, how in self._opened(arguments).items():
            if how.pop("unresolved", None):
                how["rev"] = str(self.client.have[file])

    def p4_opened(self, flags, arguments):
        assert not arguments
        for file, how in self.client.opened.items():
            fields = {key: how[key] for key in ("action", "type", "change", "rev")}
            self.rows.append(
                {"depotFile": file, "clientFile": self.client.in_client(file)} | fields
            )
        if not self.rows:
            self.warn(6526, "nothing is opened")

    def p4_diff(self, flags, arguments):
        assert flags == {"s": "l"}
        client = self.client
        for argument in arguments:
            for file in self.matching(argument, client.have.keys() - client.opened.keys()):
                data, synced = read(client.local(file)), self.revision(file, client.have[file])
                status = "missing" if data is None else "same" if data == synced.data else "diff"
                self.rows.append({"depotFile": file, "status": status})  # the tag is [assumed]

    def p4_print(self, flags, arguments):
        file, shelved, number = arguments[0].partition("@=")
        if shelved:
            how, data = self.change(number).shelf[file]
            write(Path(flags["o"]), how["type"], data)
        else:
            (found,) = self.revisions(*arguments).items()
            write(Path(flags["o"]), *self.revision(*found)[1:3], writable=False)

    def _open(self, file, action, filetype, flags):
        client = self.client
        others = [c.opened[file] for c in self.depot.clients.values() if file in c.opened]
        if file in client.opened:
            self.note(6431, f"{file} is open already")
        elif any("l" in how["type"].partition("+")[2] for how in others):
            self.note(6430, f"{file} is exclusive, and open elsewhere")
        else:
            client.opened[file] = {
                "action": action,
                "type": flags.get("t", filetype),
                "change": self.own_change(flags.get("c", "default")),
                "rev": str(client.have.get(file, 1)),
            }
            return True
        return False

    def _exists(self, file):
        return file in self.depot.files and self.depot.files[file][-1].data is not None

    def p4_add(self, flags, arguments):
        assert {"f", "I"} <= flags.keys(), "the stand-in adds only by literal name"
        for path in map(Path, arguments):
            inner = path.relative_to(self.client.form["Root"]).as_posix()
            escaped = re.sub("[%@#*]", lambda match: f"%{ord(match[0]):X}", inner)
            file = self.client.in_depot(f"//{self.p4.client}/{escaped}")
            if file is None:
                self.warn(6511, f"{path} is not in the view")
            elif self._exists(file):
                self.note(6438, f"{file} exists already")
            else:
                base = "binary" if b"\0" in (read(path) or b"") else "text"
                mode = "+x" * os.access(path, os.X_OK)
                self._open(file, "add", "symlink" if path.is_symlink() else base + mode, flags)

    def _unknown_files(self, arguments):
        """The files on disk that the server lacks and P4IGNORE allows. A link is one file."""
        client = self.client
        assert arguments == [f"//{self.p4.client}/..."], "the stand-in takes only a whole client"
        for file in client.have.keys() - client.opened.keys():
            synced = self.revision(file, client.have[file]).data
            assert read(client.local(file)) == synced, "the stand-in finds only new files"
        for inner, entry in walk(Path(client.form["Root"]), lambda folder: True):
            file = client.in_depot(f"//{self.p4.client}/{inner}")
            is_new = file and file not in client.have and file not in client.opened
            is_file = not entry.is_dir(follow_symlinks=False)
            # The manual's page on P4IGNORE says that the P4CONFIG file is always ignored.
            is_ignored = self.p4.is_ignored(entry.path) or entry.name == self.p4.env("P4CONFIG")
            if is_new and is_file and not is_ignored:
                self.rows.append({"depotFile": file, "clientFile": entry.path})
                yield Path(entry.path)

    def p4_reconcile(self, flags, arguments):
        found = list(self._unknown_files(arguments))
        if "n" not in flags:
            self.p4_add({"f": "", "I": ""}, found)

    def p4_clean(self, flags, arguments):
        for path in list(self._unknown_files(arguments)):
            path.unlink()

    def _open_synced(self, action, flags, arguments):
        for argument in arguments:
            synced = self.revisions(f"{argument}#have")
            if not synced:
                self.warn(6520, f"{argument} is not on the client")
            for file, number in synced.items():
                opened = self._open(file, action, self.revision(file, number).type, flags)
                if opened and "k" not in flags:
                    yield self.client.local(file)

    def p4_edit(self, flags, arguments):
        for path in self._open_synced("edit", flags, arguments):
            path.chmod(path.stat().st_mode | 0o200)

    def p4_delete(self, flags, arguments):
        for path in self._open_synced("delete", flags, arguments):
            path.unlink()

    def p4_move(self, flags, arguments):
        client = self.client
        source, target = map(client.in_depot, arguments)
        if client.opened.get(source, {}).get("action") != "edit":
            self.warn(6993, f"{source} is not open for edit")
        elif self._exists(target):
            self.note(6633, f"{target} exists already")
        else:
            how = client.opened[source]
            how["change"] = self.own_change(flags.get("c", how["change"]))
            filetype = flags.get("t", how["type"])
            client.opened[target] = how | {
                "action": "move/add",
                "movedFile": source,
                "type": filetype,
            }
            how |= {"action": "move/delete", "movedFile": target}
            if "k" not in flags:
                client.local(target).parent.mkdir(parents=True, exist_ok=True)
                client.local(source).rename(client.local(target))

    def _opened(self, arguments):
        files = [
            file for pattern in arguments for file in self.matching(pattern, self.client.opened)
        ]
        if not files:
            self.warn(6526, "nothing is opened")
        return {file: self.client.opened[file] for file in files}

    def p4_reopen(self, flags, arguments):
        for how in self._opened(arguments).values():
            how["change"] = self.own_change(flags.get("c", how["change"]))
            how["type"] = flags.get("t", how["type"])

    def p4_lock(self, flags, arguments):
        for file, how in self._opened(arguments).items():
            if any("ourLock" in it.opened.get(file, ()) for it in self.depot.clients.values()):
                self.note(6427, f"{file} is locked already")  # the id is [assumed]
            else:
                how["ourLock"] = ""

    def p4_unlock(self, flags, arguments):
        for how in self._opened(arguments).values():
            how.pop("ourLock", None)

    def p4_revert(self, flags, arguments):
        client, named = self.client, self._opened(arguments)
        for file, how in named.items():
            if how["action"] == "move/delete" and how["movedFile"] not in named:
                self.note(6630, f"{file} was moved, and stays open")
            elif flags.get("c", how["change"]) == how["change"]:
                del client.opened[file]
                if "k" not in flags and file in client.have:
                    self._write(file, *self.revision(file, client.have[file])[1:3])

    def p4_shelve(self, flags, arguments):
        assert not arguments and flags.get("a", "submitunchanged") == "submitunchanged"
        change = self.change(self.own_change(flags["c"]))
        if "d" in flags:
            change.shelf = {}
            return
        if change.shelf:
            raise Failure(6656, "shelved already")
        for file, how in self.client.opened.items():
            if how["change"] == flags["c"]:
                data = None if "delete" in how["action"] else read(self.client.local(file))
                change.shelf[file] = dict(how), data

    def p4_unshelve(self, flags, arguments):
        client = self.client
        for file, (how, data) in self.change(flags["s"]).shelf.items():
            if client.in_client(file):
                client.opened[file] = how | {"change": "default"}
                if "add" not in how["action"]:  # at the revision that was shelved [assumed]
                    client.have[file] = int(how["rev"])
                self._write(file, how["type"], data)

    def p4_submit(self, flags, arguments):
        client, number, pending = self.client, next(self.depot.numbers), flags.get("c", "default")
        text = flags.get("d") or self.depot.changes.pop(int(pending)).description  # renumbered
        self.depot.changes[number] = Change(self.p4.client, text, "submitted")
        for file in self._files_in(self.p4.client, pending):
            how, history = client.opened.pop(file), self.depot.files.setdefault(file, [])
            data = None if "delete" in how["action"] else read(client.local(file))
            history.append(
                Revision(number, how["type"], data, how["action"], how.get("movedFile", ""))
            )
            client.have[file] = len(history)
            self._write(file, how["type"], data)
            if data is None:
                del client.have[file]
