from pathlib import Path

import pandas as pd
import pytest

from trainkit.errors import UserError
from trainkit.files import atomic_path, cache_folder
from trainkit.results import write_csv


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else():
    def fail():
        with atomic_path("a.txt", overwrite=True) as partial:
            partial.write_text("half")
            raise OSError

    Path("a.txt").write_text("earlier")
    with pytest.raises(OSError):  # noqa: PT011
        fail()
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("a.txt", "earlier")]


def test_a_file_is_replaced_only_on_request():
    write_csv(pd.DataFrame({"a": [1]}), Path("a.csv"))
    with pytest.raises(UserError, match="--overwrite"):
        write_csv(pd.DataFrame({"a": [2]}), Path("a.csv"))
    write_csv(pd.DataFrame({"a": [3]}), Path("a.csv"), overwrite=True)
    assert Path("a.csv").read_text().split() == ["a", "3"]


def test_text_stays_text_in_a_spreadsheet():
    write_csv(pd.DataFrame({"agent": ["=1+1", "b", None], "x": [-1, 2, 3]}), Path("a.csv"))
    assert Path("a.csv").read_text().split() == ["agent,x", "'=1+1,-1", "b,2", ",3"]


def test_a_column_s_name_stays_text_too():
    write_csv(pd.DataFrame({"@a": [1], "b": [2]}), Path("a.csv"))
    assert Path("a.csv").read_text().split() == ["'@a,b", "1,2"]


def test_the_cache_is_keyed_by_settings_not_their_order():
    assert (
        cache_folder("a", {"x": 1, "y": 2})
        == cache_folder("a", {"y": 2, "x": 1})
        != cache_folder("a", {"x": 2})
    )
