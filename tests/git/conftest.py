import pytest

from support.git import use_new_git


@pytest.fixture
def new_git(monkeypatch, tmp_path_factory):
    use_new_git(monkeypatch, tmp_path_factory.mktemp("new-git") / "bin")
