"""The tests that every backend must pass. Needs pytest."""
# ruff: noqa: E402

import pytest

for _module in (
    "bystanders",
    "checkout",
    "faults",
    "optional",
    "power_cut",
    "promises",
    "random_use",
):
    pytest.register_assert_rewrite(f"{__name__}.{_module}")

from workpen.testing.bystanders import BystanderTests
from workpen.testing.checkout import FILES, Checkout
from workpen.testing.faults import FaultTests
from workpen.testing.optional import OptionalTests
from workpen.testing.power_cut import PowerCutTests
from workpen.testing.promises import PromiseTests
from workpen.testing.random_use import RandomUseTests

__all__ = ["FILES", "BackendContract", "Checkout"]


class BackendContract(
    PromiseTests, OptionalTests, BystanderTests, FaultTests, PowerCutTests, RandomUseTests
):
    """Subclass this, and give it a fixture named `checkout` that returns a `Checkout`."""
