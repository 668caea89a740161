import pytest

from tests.support.evidence import auditee
from tests.support.trails import Books

__all__ = ["auditee"]


@pytest.fixture
def books(tmp_path, monkeypatch):
    books = Books(tmp_path / "books")
    monkeypatch.chdir(books.path)
    return books
