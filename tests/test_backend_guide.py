"""docs/writing-a-backend.md names all of the interface."""

import re
from pathlib import Path
from typing import get_args

import pytest

import workpen
from workpen.model import Kind
from workpen.testing import Checkout

GUIDE = (Path(__file__).parents[1] / "docs/writing-a-backend.md").read_text()
NAMED = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", GUIDE))))
FOR_THE_CORE = {"overrides", "require", "open", "context", "forks", "set_fork", "colocated"}


@pytest.mark.parametrize(
    "part",
    [
        *(workpen.IsolationBackend, workpen.Context, workpen.Changes, workpen.Trial),
        *(workpen.Restorable, workpen.Sheddable, workpen.Spareable, workpen.IncludeMatcher),
        *(workpen.Branching, workpen.Deliverable, Checkout),
    ],
)
def test_every_member_is_named(part):
    members = {it for it in (*vars(part), *part.__annotations__) if not it.startswith("_")}
    assert members - FOR_THE_CORE - NAMED == set()


def test_every_kind_of_work_is_named():
    assert set(get_args(Kind)) - NAMED == set()
