import os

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


def entry_in(folder):
    cache.store("a", b"key", b"data")
    return next((folder / "a").iterdir())


@pytest.mark.parametrize("mode", [0o720, 0o702])
@pytest.mark.parametrize("height", range(3))
@pytest.mark.posix("owners and modes of files")
def test_what_others_may_write_is_not_used(folder, height, mode):
    entry = entry_in(folder)
    [entry, *entry.parents][height].chmod(mode)
    assert cache.load("a", b"key") is None
    cache.store("a", b"key", b"new")
    assert cache.load("a", b"key") == (None if height else b"new")
    assert entry.read_bytes().endswith(b"data" if height else b"new")


@pytest.mark.posix("owners and modes of files")
def test_what_another_user_owns_is_not_used_or_trimmed(folder, monkeypatch):
    entry = entry_in(folder)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert cache.load("a", b"key") is None
    cache.trim("a", 0)
    assert entry.exists()


@pytest.mark.parametrize("height", range(2))
@pytest.mark.posix("symbolic links for every user")
def test_a_link_inside_the_cache_is_not_followed(folder, height):
    entry = entry_in(folder)
    link = [entry, entry.parent][height]
    link.symlink_to(link.rename(folder / "elsewhere"))
    assert cache.load("a", b"key") is None


@pytest.mark.posix("symbolic links for every user")
def test_the_cache_may_be_the_user_s_own_link(folder, monkeypatch):
    entry_in(folder)
    (folder / "link").symlink_to(folder)
    monkeypatch.setenv("MINIMLIR_CACHE", str(folder / "link"))
    assert cache.load("a", b"key") == b"data"


@pytest.mark.posix("owners and modes of files")
def test_it_is_made_private_whatever_the_umask(folder, monkeypatch):
    monkeypatch.setenv("MINIMLIR_CACHE", str(folder / "new" / "cache"))
    umask = os.umask(0)
    cache.store("a", b"key", b"data")
    os.umask(umask)
    assert [path.stat().st_mode & 0o077 for path in folder.rglob("*")] == [0] * 4


@pytest.mark.posix("owners and modes of files")
def test_modes_do_not_count_on_a_system_without_owners(folder, monkeypatch):
    entry_in(folder).chmod(0o666)
    monkeypatch.delattr(os, "geteuid")
    assert cache.load("a", b"key") == b"data"
