"""The Perforce STAND-IN's commands for submitted files. See p4_standin.py.

What they do is from [help], and their fields are from [tags].
"""

from support.p4_standin_state import Failure, Request


class FileCommands(Request):
    def p4_sync(self, flags, arguments):
        threads, most = int(flags.get("parallel", "0").split("=")[-1]), self.depot.parallel_max
        if threads > most:
            name = "MsgDm.ParThreadsTooMany" if most else "MsgDm.ParallelNotEnabled"
            raise Failure(name, threads=threads, maxthreads=most)
        client, due = self.client, {}
        for argument in arguments:
            if argument.endswith("#none"):
                assert "k" in flags, "the stand-in only forgets files"
                for file in self.matching(argument.removesuffix("#none"), client.have):
                    assert file not in client.opened
                    del client.have[file]
                continue
            wanted = {f: n for f, n in self.revisions(argument).items() if client.in_client(f)}
            new = {f: n for f, n in wanted.items() if client.have.get(f) != self._if_exists(f, n)}
            if not new:
                self.say("MsgDm.ExUPTODATE" if wanted else "MsgDm.ExFILE", argc=argument)
            due |= new
        for file, number in due.items():
            self.row({"depotFile": file, "clientFile": client.local(file), "rev": number})
            if "n" not in flags and not threads:
                self._sync_one(file, number, "k" in flags)
        if threads:
            self._sync_in_parallel(due, threads)

    def _sync_in_parallel(self, due, threads):
        """The client makes that many more connections, and runs `p4 transmit` on each [client]."""
        self.depot.transfers[self.client_name] = due
        self.depot.lock.release()
        try:
            self.link.ask("client-ReceiveFiles", token=self.client_name, peer=threads)
        finally:
            self.depot.lock.acquire()

    def p4_transmit(self, flags, _):
        for file, number in self.depot.transfers.pop(flags["t"], {}).items():
            self._sync_one(file, number, False)

    def _if_exists(self, file, number):
        return None if self.revision(file, number).data is None else number

    def _sync_one(self, file, number, keep):
        client, revision = self.client, self.revision(file, number)
        if file in client.opened:  # is left alone, and needs a resolve
            assert not keep, "what `sync -k` does to an opened file is not documented"
            client.opened[file]["unresolved"] = "1"
        elif not keep and not self._replace(file, revision):
            return
        client.have[file] = number
        if revision.data is None:
            del client.have[file]

    def _replace(self, file, revision):
        disk, path, old = self.disk, self.client.local(file), self.synced(file)
        guard = disk.guard(old and old.data)
        if revision.data is None:
            return disk.delete(path, guard=guard)
        return disk.write(path, revision.type, revision.data, guard=guard)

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
                self.say("MsgDm.ExHAVE", argc=argument)
            for file, fields in found.items():
                name = client.in_client(file) if "O" in flags else client.local(file)
                row = {"depotFile": file, "clientFile": name} | fields
                asked = flags["T"].split(",") if "T" in flags else row.keys() - {"rev"}
                self.row({key: row.get(key) for key in asked})

    def _fields(self, file, number):
        revision = self.revision(file, number)
        return {
            "headRev": number,
            "headType": revision.type,
            "headAction": revision.action,
            "headChange": revision.change,
            "haveRev": self.client.have.get(file),
        }

    def p4_filelog(self, flags, arguments):
        """Newest first, in the lists that P4.py's `processFilelog` reads [python].

        "moved into" is on the last revision that had the content [assumed].
        """
        (file,) = arguments
        history = self.depot.files[file]
        following = [*history[1:], None]
        targets = [it.moved if it and it.action == "move/delete" else "" for it in following]
        columns = {
            "rev": list(range(1, len(history) + 1)),
            "action": [it.action for it in history],
            "type": [it.type for it in history],
            "how": [["moved into"] if target else None for target in targets],
            "file": [[target] if target else None for target in targets],
        }
        self.row({"depotFile": file} | {key: it[::-1] for key, it in columns.items()})

    def p4_diff(self, flags, arguments):
        assert flags == {"s": "l"}
        unopened = self.client.have.keys() - self.client.opened.keys()
        for file in (file for argument in arguments for file in self.matching(argument, unopened)):
            if status := self.compare(file):
                self.row({"depotFile": file, "status": "diff" if status == "exists" else status})

    def compare(self, file):
        synced = self.synced(file)
        return self.disk.compare(self.client.local(file), synced.type, synced.data)

    def p4_print(self, flags, arguments):
        """With the client's line ends [assumed]."""
        file, shelved, number = arguments[0].partition("@=")
        if shelved:
            how, data = self.change(number).shelf[file]
            self.disk.write(flags["o"], how["type"], data)
        else:
            (found,) = self.revisions(*arguments).items()
            self.disk.write(flags["o"], *self.revision(*found)[1:3])
