"""The tests that every backend must pass. Needs pytest."""
# ruff: noqa: E402

import pytest

for _module in (
    "bystanders",
    "checkout",
    "copying",
    "differential",
    "faults",
    "merging",
    "optional",
    "overview",
    "power_cut",
    "promises",
    "random_use",
    "syncing",
):
    pytest.register_assert_rewrite(f"{__name__}.{_module}")

from workpen.testing.bystanders import BystanderTests
from workpen.testing.checkout import FILES, Checkout
from workpen.testing.copying import CopyTests
from workpen.testing.differential import DifferentialTests
from workpen.testing.faults import FaultTests
from workpen.testing.merging import MergeTests
from workpen.testing.optional import OptionalTests
from workpen.testing.overview import OverviewTests
from workpen.testing.power_cut import PowerCutTests
from workpen.testing.promises import PromiseTests
from workpen.testing.random_use import RandomUseTests
from workpen.testing.syncing import SyncTests

__all__ = ["FILES", "BackendContract", "Checkout"]


class BackendContract(
    PromiseTests,
    OptionalTests,
    OverviewTests,
    CopyTests,
    MergeTests,
    SyncTests,
    DifferentialTests,
    BystanderTests,
    FaultTests,
    PowerCutTests,
    RandomUseTests,
):
    """Subclass this, and give it a fixture named `checkout` that returns a `Checkout`."""
