"""The Perforce STAND-IN's commands for open files and shelves. See p4_standin.py.

What they do is from [help], and their fields are from [tags]. A file that cannot be opened gets
only a note, by the severities in the catalogue.
"""

from support.p4_standin_files import FileCommands
from support.p4_standin_state import Change, Failure, Revision


class OpenCommands(FileCommands):
    def p4_opened(self, flags, arguments):
        assert not arguments
        client = self.client
        if client.stream_change:
            stream = client.form["Stream"]
            self.row({"stream": stream, "action": "edit", "change": client.stream_change})
        elif not client.opened:
            self.say("MsgDm.ExOPENCLIENT")
        for file, how in client.opened.items():
            fields = {key: how[key] for key in ("action", "type", "change", "rev")}
            self.row({"depotFile": file, "clientFile": client.in_client(file)} | fields)

    def _open(self, file, action, filetype, flags):
        client = self.client
        others = [c.opened[file] for c in self.depot.clients.values() if file in c.opened]
        if file in client.opened:
            present = client.opened[file]["action"]
            self.say("MsgDm.OpenBadAction", depotFile=file, action=action, badAction=present)
        elif any("l" in how["type"].partition("+")[2] for how in others):
            self.say("MsgDm.OpenXOpened", depotFile=file, action=action)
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
        assert "f" in flags, "the stand-in adds only by literal name"
        for path in arguments:
            file = self.client.from_local(path)
            if file is None:
                self.say("MsgDm.ExVIEW", argc=path)
            elif self._exists(file):
                self.say("MsgDm.OpenCantExists", depotFile=file, action="add")
            elif filetype := self.disk.detect_type(path, ignore="I" not in flags):
                self._open(file, "add", filetype, flags)

    def _unknown_files(self, arguments):
        client = self.client
        assert arguments == [f"//{self.client_name}/..."], "the stand-in takes only a whole client"
        for file in client.have.keys() - client.opened.keys():
            assert self.compare(file) == "same", "the stand-in finds only new files"
        for path in self.disk.scan(client.form["Root"]):
            file = client.from_local(path)
            if file and file not in client.have and file not in client.opened:
                self.row({"depotFile": file, "clientFile": path})
                yield path

    def p4_reconcile(self, flags, arguments):
        found = list(self._unknown_files(arguments))
        if "n" not in flags:
            self.p4_add({"f": ""}, found)

    def p4_clean(self, flags, arguments):
        for path in self._unknown_files(arguments):
            self.disk.delete(path)

    def _open_synced(self, action, flags, arguments):
        for argument in arguments:
            synced = self.revisions(f"{argument}#have")
            if not synced:
                self.say("MsgDm.ExHAVE", argc=argument)
            for file, number in synced.items():
                opened = self._open(file, action, self.revision(file, number).type, flags)
                if opened and "k" not in flags:
                    yield file

    def p4_edit(self, flags, arguments):
        if flags.get("S") == "o":
            self._open_stream(self.depot.streams[self.client.form["Stream"]])
        for file in self._open_synced("edit", flags, arguments):
            self.disk.make_writable(self.client.local(file), self.synced(file).type)

    def _open_stream(self, form):
        self.client.stream_change, self.client.stream_edit = "default", form

    def p4_delete(self, flags, arguments):
        for file in self._open_synced("delete", flags, arguments):
            self.disk.delete(self.client.local(file))

    def p4_move(self, flags, arguments):
        client = self.client
        source, target = map(client.in_depot, arguments)
        how = client.opened.get(source, {})
        if how.get("action") != "edit":
            self.say("MsgDm.ExOPENNOTEDITADD", argc=arguments[0])
        elif self._exists(target):
            self.say("MsgDm.MoveExists", depotFile=target)
        elif "k" in flags or self.disk.move(*map(client.local, (source, target)), how["type"]):
            how["change"] = self.own_change(flags.get("c", how["change"]))
            arrived = {"action": "move/add", "movedFile": source}
            client.opened[target] = how | arrived | {"type": flags.get("t", how["type"])}
            how |= {"action": "move/delete", "movedFile": target}

    def _opened(self, arguments):
        opened = self.client.opened
        files = [file for pattern in arguments for file in self.matching(pattern, opened)]
        if not files:
            self.say("MsgDm.ExOPENCLIENT")
        return {file: opened[file] for file in files}

    def p4_reopen(self, flags, arguments):
        if flags.get("S") == "o":
            assert self.client.stream_change
            self.client.stream_change = self.own_change(flags["c"])
            return
        for how in self._opened(arguments).values():
            how["change"] = self.own_change(flags.get("c", how["change"]))
            filetype = flags.get("t", how["type"])
            if filetype.startswith("+"):
                assert "+" not in how["type"], "the stand-in joins no modifiers"
                filetype = how["type"] + filetype
            how["type"] = filetype

    def p4_resolve(self, flags, arguments):
        assert flags == {"a": "y"}, "the stand-in merges nothing"
        for file, how in self._opened(arguments).items():
            if how.pop("unresolved", None):
                how["rev"] = str(self.client.have[file])

    def p4_lock(self, flags, arguments):
        for file, how in self._opened(arguments).items():
            if any("ourLock" in it.opened.get(file, ()) for it in self.depot.clients.values()):
                self.say("MsgDm.LockAlready", depotFile=file)
            else:
                how["ourLock"] = ""

    def p4_unlock(self, flags, arguments):
        for how in self._opened(arguments).values():
            how.pop("ourLock", None)

    def p4_revert(self, flags, arguments):
        client = self.client
        if flags.get("S") == "o":
            client.stream_change = client.stream_edit = None
            return
        named = self._opened(arguments)
        for file, how in named.items():
            if how["action"] == "move/delete" and how["movedFile"] not in named:
                self.say("MsgDm.ReleaseHasMoved", depotFile=file)
            elif flags.get("c", how["change"]) == how["change"]:
                del client.opened[file]
                if "k" not in flags and (synced := self.synced(file)):
                    self.disk.write(client.local(file), synced.type, synced.data)

    def _fetch(self, file, *, protect=False):
        """An open file's content, or None for a deletion."""
        how = self.client.opened[file]
        if "delete" in how["action"]:
            return None
        permissions = self.disk.permissions(how["type"]) if protect else None
        data = self.disk.read(self.client.local(file), how["type"], permissions=permissions)
        if data is None:
            name = "MsgServer.SubmitAborted" if protect else "MsgServer.ShelveAborted"
            raise Failure(name, change=how["change"])
        return data

    def p4_shelve(self, flags, arguments):
        assert not arguments and flags.get("a", "submitunchanged") == "submitunchanged"
        assert flags.get("parallel", "0") == "0"
        client, change = self.client, self.change(self.own_change(flags["c"]))
        if "d" in flags:
            change.shelf, change.shelved_stream = {}, None
            return
        assert not change.is_shelved, "the stand-in replaces no shelf"
        files = [] if flags.get("A") == "s" else self.files_in(self.client_name, flags["c"])
        change.shelf = {file: (dict(client.opened[file]), self._fetch(file)) for file in files}
        if client.stream_change == flags["c"]:
            change.shelved_stream = client.stream_edit
        change.is_promoted = "p" in flags

    def p4_unshelve(self, flags, arguments):
        client, change = self.client, self.change(flags["s"])
        if change.shelved_stream and flags.get("A") != "f":
            if client.stream_change:
                raise Failure("MsgDm.UnshelveStreamIsOpen", stream=client.form["Stream"])
            self._open_stream(change.shelved_stream)
        for file, (how, data) in change.shelf.items() if flags.get("A") != "s" else ():
            assert "f" in flags and arguments in ([], [f"//{self.client_name}/..."])
            if not client.in_client(file):
                continue
            client.opened[file] = how | {"change": "default"}
            if "add" not in how["action"]:  # at the revision that was shelved [assumed]
                client.have[file] = int(how["rev"])
            if data is None:
                self.disk.delete(client.local(file))
            else:
                self.disk.write(client.local(file), how["type"], data, writable=True)

    def p4_submit(self, flags, arguments):
        client, pending = self.client, flags.get("c", "default")
        files = self.files_in(self.client_name, pending)
        assert not any("unresolved" in client.opened[it] for it in files), "it needs a resolve"
        contents = {file: self._fetch(file, protect=True) for file in files}
        text = flags.get("d") or self.depot.changes.pop(int(pending)).description
        number = next(self.depot.numbers)  # so changes are numbered in the order of their submits
        self.depot.changes[number] = Change(self.client_name, text, "submitted")
        for file, data in contents.items():
            how, history = client.opened.pop(file), self.depot.files.setdefault(file, [])
            history.append(
                Revision(number, how["type"], data, how["action"], how.get("movedFile", ""))
            )
            client.have[file] = len(history)
            if data is None:
                del client.have[file]
