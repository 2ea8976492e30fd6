from workpen_backends.git.branches import Branches
from workpen_backends.git.create import Create
from workpen_backends.git.includes import Includes
from workpen_backends.git.merge import Merge
from workpen_backends.git.repair import Repair
from workpen_backends.git.trash import Trash
from workpen_backends.git.work import Inspect


class Backend(Create, Branches, Includes, Inspect, Trash, Repair, Merge):
    """The git backend, put together from one class for each job."""
