from workpen_backends.p4.create import Create
from workpen_backends.p4.delivery import Deliver
from workpen_backends.p4.merge import Merge
from workpen_backends.p4.trash import Trash


class Backend(Create, Trash, Deliver, Merge):
    """The Perforce backend, put together from one class for each job."""
