import pytest

from minimlir import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIMLIR_CACHE", str(tmp_path))
    return tmp_path


def test_an_entry_is_found_by_its_section_and_key():
    cache.store("a", b"key", b"data")
    assert cache.load("a", b"key") == b"data"
    assert cache.load("a", b"other") is None
    assert cache.load("b", b"key") is None


def test_a_damaged_entry_is_missing(folder):
    cache.store("a", b"key", b"data")
    (entry,) = (folder / "a").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.load("a", b"key") is None


def test_a_folder_that_cannot_be_made_holds_nothing(folder):
    (folder / "a").write_text("a file is in the way")
    cache.store("a", b"key", b"data")
    assert cache.load("a", b"key") is None
