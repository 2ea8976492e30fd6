import pytest

from support.jj import JjCheckout
from workpen.testing import BackendContract


class TestJujutsu(BackendContract):
    @pytest.fixture
    def checkout(self, tmp_path, _own_user_folders):
        return JjCheckout.make(tmp_path)
