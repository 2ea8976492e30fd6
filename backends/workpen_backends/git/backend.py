from workpen_backends.git.adoption import Adoption
from workpen_backends.git.carry import Carry
from workpen_backends.git.delivery import Deliver
from workpen_backends.git.hints import Hints
from workpen_backends.git.hooks import SharedHooks
from workpen_backends.git.relinking import Relinking
from workpen_backends.git.trash import Trash
from workpen_backends.git.work import Inspect


class Backend(Deliver, Adoption, Carry, Relinking, SharedHooks, Inspect, Trash, Hints):
    """The git backend, put together from one class for each job."""
