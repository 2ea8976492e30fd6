import pytest

from support.svn import SvnCheckout
from workpen.testing import BackendContract
from workpen.testing.checkout import Fixtures


class TestSvnserve(BackendContract):
    @pytest.fixture
    def checkout(self, tmp_path, svn_server):
        return SvnCheckout.make(tmp_path, svn_server.create_repository())


class TestHttp(Fixtures):
    """Only the tests in which the protocol could matter."""

    @pytest.fixture
    def checkout(self, tmp_path, svn_http_server):
        return SvnCheckout.make(tmp_path, svn_http_server.create_repository())

    test_bases = BackendContract.test_fresh_follows_the_server_and_head_the_checkout
    test_work = BackendContract.test_every_other_kind_of_work_blocks_and_can_be_restored
    test_bystanders = BackendContract.test_bystanders_notice_nothing_but_what_is_merged
    test_publish = BackendContract.test_publish_reaches_the_server_but_not_its_default_branch
