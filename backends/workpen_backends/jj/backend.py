from workpen_backends.jj.branches import Branches
from workpen_backends.jj.create import Create
from workpen_backends.jj.delivery import Deliver
from workpen_backends.jj.edits import Edits
from workpen_backends.jj.hints import Hints
from workpen_backends.jj.includes import Includes
from workpen_backends.jj.trash import Trash
from workpen_backends.jj.work import Inspect


class Backend(Deliver, Branches, Trash, Create, Inspect, Edits, Includes, Hints):
    """The Jujutsu backend, put together from one class for each job."""
