from workpen_backends.git.branches import Branches
from workpen_backends.git.delivery import Deliver
from workpen_backends.git.includes import Includes
from workpen_backends.git.repair import Repair
from workpen_backends.git.trash import Trash
from workpen_backends.git.work import Inspect


class Backend(Deliver, Branches, Includes, Inspect, Trash, Repair):
    """The git backend, put together from one class for each job."""
