import pytest

from tests.report.page.stores import Night


@pytest.fixture
def night(tmp_path):
    return Night(tmp_path / "テスト #1 %20")
