import pytest

from support.jj import JjCheckout


@pytest.fixture
def repo(tmp_path):
    """A jj checkout, colocated with git, with its remote beside it."""
    return JjCheckout.make(tmp_path)
