from workpen_backends.svn.carry import Carry
from workpen_backends.svn.create import Create
from workpen_backends.svn.delivery import Deliver
from workpen_backends.svn.edits import Edits
from workpen_backends.svn.repair import Repair
from workpen_backends.svn.trash import Trash


class Backend(Create, Carry, Trash, Deliver, Repair, Edits):
    """The Subversion backend, put together from one class for each job."""
