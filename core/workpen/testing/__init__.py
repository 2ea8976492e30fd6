"""The tests that every backend must pass. Needs pytest."""

import pytest

for _module in ("bystanders", "faults", "optional", "power_cut", "promises"):
    pytest.register_assert_rewrite(f"{__name__}.{_module}")

from workpen.testing.bystanders import BystanderTests  # noqa: E402
from workpen.testing.checkout import FILES, Checkout  # noqa: E402
from workpen.testing.faults import FaultTests  # noqa: E402
from workpen.testing.optional import OptionalTests  # noqa: E402
from workpen.testing.power_cut import PowerCutTests  # noqa: E402
from workpen.testing.promises import PromiseTests  # noqa: E402

__all__ = ["FILES", "BackendContract", "Checkout"]


class BackendContract(PromiseTests, OptionalTests, BystanderTests, FaultTests, PowerCutTests):
    """Subclass this, and give it a fixture named `checkout` that returns a `Checkout`."""
