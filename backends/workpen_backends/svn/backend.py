from workpen_backends.svn.create import Create
from workpen_backends.svn.delivery import Deliver
from workpen_backends.svn.merge import Merge
from workpen_backends.svn.trash import Trash
from workpen_backends.svn.work import Inspect


class Backend(Create, Inspect, Trash, Deliver, Merge):
    """The Subversion backend, put together from one class for each job."""
