from workpen_backends.hg.branches import Bookmarks
from workpen_backends.hg.carry import Carry
from workpen_backends.hg.create import Create
from workpen_backends.hg.delivery import Deliver
from workpen_backends.hg.edits import Edits
from workpen_backends.hg.hints import Hints
from workpen_backends.hg.repair import Repair
from workpen_backends.hg.trash import Trash
from workpen_backends.hg.work import Inspect


class Backend(Create, Carry, Bookmarks, Inspect, Repair, Trash, Deliver, Edits, Hints):
    """The Mercurial backend, put together from one class for each job."""
