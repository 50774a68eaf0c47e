import contextlib
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from trainkit import config_file
from trainkit.errors import UserError
from trainkit.settings import Slot, merge
from trainkit.task import Task

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def merged(toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "my.yaml"
    slots = {"model": Slot(Task, toy.Line), "data": Slot(toy.ToyData, toy.ToyData)}

    def config(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return merge("fit", ["--config", str(path)], slots).config

    return config


@pytest.mark.parametrize(
    "text",
    [
        "data:\n  init_args:\n    first_test: 10\n",
        "\ufeff---\r\ndata:\r\n  first_test: 10  # Zoë\r\n\r\n",
        "data: {first_test: 10}".encode("utf-16"),
        "data: {first_test: 010}",
        "data.first_test: 10",
        "data.init_args.first_test: 10\ndata: ToyData",
        "data: {<<: {first_test: 3}, first_test: 10}",
        "trainer:\nmodel:\ndata: {first_test: 10}",
    ],
)
def test_each_way_of_typing_a_setting_gives_the_same(merged, text):
    config = merged(text)
    assert config["data"] == {"class_path": "toy.ToyData", "init_args": {"first_test": 10}}
    assert "trainer" not in config


@pytest.mark.parametrize("root", ["2024-13-45", "2024-01-31", "1:30", "Zoë 😀"])
def test_a_folder_s_name_stays_text(run, capsys, root):
    Path("a.yaml").write_text(f"data:\n  root: {root}", encoding="utf-8")
    with pytest.raises(SystemExit):
        run("fit", "--config", "a.yaml", "--print_config")
    assert yaml.safe_load(capsys.readouterr().out)["data"]["init_args"]["root"] == root


def test_a_number_in_place_of_text_gets_the_remedy_once(refused):
    Path("a.yaml").write_text("data: {root: 2024}")
    assert refused("fit", "--config", "a.yaml").count("quotation marks") == 1


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: [1", "my.yaml is not valid YAML"),
        ("- 1", "my.yaml must hold `name: value`"),
        ("trainer: {max_epochs: 1}\ntrainer: {max_steps: 1}", "line 2: trainer is set twice"),
        ("model:\n  width:", "model.width is empty"),
        ("model: {init_args: 3}", "init_args must hold"),
        ("trainer: 5", "trainer must hold"),
        ("config: other.yaml", "its own --config"),
        ("a: !!python/object/apply:pathlib.Path [a]", "plain values"),
        ("a: &a [*a]", "20 levels"),
        pytest.param(ALIASES, "10,000 values", id="aliases"),
        pytest.param("#" * (config_file.MAX_BYTES + 1), "100,000 bytes", id="size"),
    ],
)
def test_a_faulty_config_is_refused_with_its_cause(merged, text, expected):
    with pytest.raises(UserError, match=expected):
        merged(text)


PIECES = ["model", "data", "trainer", "init_args", "class_path", "ckpt_path", "width", "other", "1", "~", "."]
PIECES += [
    ": ",
    "\n",
    "\n  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    ", ",
    "&a ",
    "*a",
    "<<",
    "!!int ",
    "!!set ",
    "? ",
    "\0",
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.binary(max_size=20))
def test_any_text_gives_both_classes_or_a_message(merged, text):
    with contextlib.suppress(UserError):
        config = merged(text)
        assert config["model"]["class_path"] == "toy.Line"
        assert config["data"]["class_path"] in ("toy.ToyData", "toy.other")
