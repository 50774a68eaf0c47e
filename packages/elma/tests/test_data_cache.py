"""Parsed files survive what can happen to a cache."""

import multiprocessing
import os
import random
import time
from pathlib import Path

import pytest

import elma
from elma.data import cache


@pytest.fixture(params=["ethucy", "tracks"])
def read(request, ethucy_root, ethucy_txt):
    """Return a function that reads one file's 32 rows through the cache."""
    Path("a.tsv").write_text("frame\tid\tx\ty\n" + ethucy_txt)
    make = elma.ethucy if request.param == "ethucy" else lambda: elma.tracks("a.tsv", split="whole")
    return lambda: make().read("test")[0].positions.tolist()


def entries():
    return [path for path in Path("cache").glob("*/*") if path.suffix != ".json"]


def test_a_damaged_entry_is_made_again(read):
    expected, (entry,) = read(), entries()
    size = entry.stat().st_size
    for kept in (0, 200, size - 1):
        os.truncate(entry, kept)
        assert read() == expected
        assert entry.stat().st_size == size


def test_a_cache_that_cannot_be_made_only_warns(read, caplog):
    cache._warn_once.cache_clear()
    Path("cache").write_text("a file in the folder's place")
    assert len(read()) == 32
    assert "SWARMCAST_CACHE" in caplog.text


def test_a_full_cache_fails_no_run_and_keeps_no_part_of_an_entry(read, full_disk):
    with full_disk():
        assert len(read()) == 32
    assert not entries()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_writers_that_share_a_cache_and_are_killed_leave_a_whole_entry(read, monkeypatch):
    expected, (entry,), rng = read(), entries(), random.Random(0)

    def rewrite():
        cache.read_arrays = cache.pd.read_parquet = lambda path: cache.pd.DataFrame()
        while True:
            read()

    writers = [multiprocessing.get_context("fork").Process(target=rewrite, daemon=True) for _ in range(2)]
    written = entry.stat().st_mtime_ns
    for writer in writers:
        writer.start()
    # From here on this process cannot parse, so it must find a whole entry every time.
    monkeypatch.delattr(cache, "read_tracks")
    monkeypatch.delattr("elma.data.ethucy.read_points")
    try:
        while entry.stat().st_mtime_ns == written and all(writer.is_alive() for writer in writers):
            assert read() == expected
        for writer in writers:
            time.sleep(rng.uniform(0, 0.05))
            assert writer.is_alive()
            writer.kill()
            assert read() == expected
    finally:
        for writer in writers:
            writer.kill()
