from workpen_backends.p4.carry import Carry
from workpen_backends.p4.delivery import Deliver
from workpen_backends.p4.repair import Repair
from workpen_backends.p4.trash import Trash


class Backend(Deliver, Carry, Repair, Trash):
    """The Perforce backend, put together from one class for each job."""
