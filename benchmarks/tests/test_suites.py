import inspect
import pkgutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightning.pytorch import Trainer

from swarmbench import cli, suite
from swarmbench.budget import batches_within
from swarmbench.plan import select, write_json

BASE = {"command": "elma", "defaults": {"model": "Elma", "budget_s": 10}}


@pytest.mark.parametrize("size", cli.SIZES)
def test_every_shipped_setting_is_an_argument_of_its_class(planned, size):
    for run in (run for name in suite.shipped() for run in planned(name, size).runs):
        if run.command == "speed":
            assert find_spec(f"swarmbench.speed.{run.settings['speed'].split()[0]}")
        if not run.trains:
            continue
        classes = {"trainer": Trainer}
        for option in ("model", "data"):
            name = run.settings[option]
            classes[option] = pkgutil.resolve_name(name if "." in name else f"{run.command}.{name}")
        for option, _, argument in (name.partition(".") for name in run.settings | run.test if "." in name):
            assert argument in inspect.signature(classes[option]).parameters, str(run)


def test_evmap_s_tables_and_figures_share_their_models(planned):
    def folders(name):
        return {run.folder for run in planned(f"evmap-{name}").runs}

    assert folders("table1") == folders("fig11") == folders("fig12") == folders("fig16") == folders("fig17")
    assert folders("table3") < folders("table1")
    assert len(folders("table2") - folders("table1")) == len(folders("fig13") - folders("fig15")) == 2


def test_a_changed_setting_is_another_run_and_a_changed_test_keeps_the_model(planned):
    rows = {
        "plain": None,
        "renamed": {"like": "plain", "auxiliary": True},
        "retested": {"test": {"model.steps": 5}},
        "wider": {"model.width": 64},
        "longer": {"budget_s": 11},
        "counted": {"max_steps": 10},
        "reseeded": {"seeds": [1]},
    }
    plain, renamed, retested, *others = planned(**BASE, rows=rows).runs
    assert plain.result_path == renamed.result_path != retested.result_path
    assert plain.folder == retested.folder
    assert len({run.folder for run in (plain, *others)}) == 5


def test_a_row_beats_the_defaults_a_size_beats_its_row_and_the_command_line_beats_all(planned):
    defaults = {"model": "Elma", "max_steps": 1, "model.a": 0, "cpu": {"model.a": 1, "model.b": 1}}
    row = {"model.b": 2, "model.c": 2, "test": {"model.d": 2}, "cpu": {"model.c": 3, "budget_s": 3}}
    (run,) = planned(command="elma", defaults=defaults, rows={"row": row}, given={"model.d": "4"}).runs
    assert run.settings == {"model": "Elma", "model.a": "1", "model.b": "2", "model.c": "3", "model.d": "4"}
    assert (run.budget_s, run.max_steps, run.test) == (3, None, {})


def test_a_suite_typed_in_another_letter_case_or_with_empty_keys_has_the_same_runs(planned):
    Path("clean.yaml").write_text("extends: elma-table2\nrows:\n  MLP:\n  b: {like: cVAE}")
    Path("typed.yaml").write_text(
        "extends: ELMA-Table2\ntitle:\nnotes:\ndefaults:\nrows:\n  mlp:\n  b:\n    like: cvae\n    cpu:\n"
    )
    clean, typed = ([run.result_path for run in planned(name).runs] for name in ("clean.yaml", "typed.yaml"))
    assert typed == clean


def test_another_data_set_drops_only_the_crowd_s_own_settings(planned):
    plan = planned("elma-table2", "smoke", {"data": "titan", "data.root": "here"})
    data = {name: value for name, value in plan.runs[0].settings.items() if name.startswith("data")}
    root = str(Path.cwd() / "here")
    assert data == {"data": "titan", "data.root": root, "data.batch_size": "4", "data.eval_windows": "4"}
    assert plan.label == "elma-table2-titan-smoke"
    assert plan.options == ["--data", "titan", "--data.root", "DIR"]


def test_every_first_seed_comes_before_any_second_and_parts_can_be_picked(planned):
    plans = [planned("evmap-table1"), planned("elma-table2")]
    seeds = [run.seed for run in select(plans, None, None)]
    assert seeds == sorted(seeds) != [run.seed for plan in plans for run in plan.runs]
    assert list(map(str, select(plans, ["mlp", "Next"], [1]))) == ["MLP, seed 1"]


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.integers(1, 300), st.integers(1, 50), st.floats(0.01, 1), st.floats(0.01, 1))
def test_a_budget_buys_the_batches_whose_times_add_up_to_it(batches, epoch, first_s, later_s):
    budget_s = sum(first_s if batch < epoch else later_s for batch in range(batches))
    assert batches_within(budget_s, first_s, later_s, epoch) == pytest.approx(batches)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rows: [1", "not valid YAML"),
        ("- 1", "`name: value`"),
        ("title: x", "no rows"),
        ("row: {a: }", "at row: This key is unknown"),
        ("rows:\n  a:\n  a:", "line 3: 'a' is given twice"),
        ("rows: {a: {budget: 3}}", "'budget' is unknown"),
        ("rows: {a: {cpu: {budget_s: -1}}}", "rows > a > cpu > budget_s"),
        ("rows: {a: {budget_s: 1, max_steps: 1}}", "not both"),
        ("rows: {a: {trainer.max_epochs: 1}}", "budget_s or max_steps"),
        ("rows: {a: {model: {width: 3}}}", "model.X: value"),
        ("rows: {a: {like: b}}", "no earlier row"),
        ("rows: {off: {model: Elma}}", "row 'off' cannot run"),
        ("rows: {a: {speed: ../x}}", "rows > a > speed"),
        ("published: {a: {columns: [x], rows: {b: []}}}", "one value for each column"),
        ("published: {a: {columns: [seeds], rows: {}}}", "column 'seeds' of its own"),
        ("extends: bad.yaml", "extends itself"),
        ("a: &a [*a]", "more than 50,000 values"),
        ("rows: !!python/object/apply:os.mkdir [made]", "not valid YAML"),
        pytest.param("#" * 2**19, "larger than", id="large"),
    ],
)
def test_a_bad_suite_file_is_named_with_its_fault(refused, text, expected):
    Path("bad.yaml").write_text(text)
    assert expected in refused("list", "bad.yaml")
    assert [path.name for path in Path().iterdir()] == ["bad.yaml"]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("run table1", "one of elma-table1"),
        ("run ethucy --only GAN", "Choose from: ELMA; MLP"),
        ("run ethucy --seeds 7", "seed 7"),
        ("run ethucy --data.root", "needs a value"),
        ("run ethucy --model Elma", "--only"),
        ("run ethucy --slurm gpu", "KEY=VALUE"),
        ("report ethucy", "No run of ethucy has finished"),
    ],
)
def test_a_bad_option_gets_one_line(refused, args, expected):
    message = refused(*args.split())
    assert expected in message
    assert message.count("\n") == 1


def test_a_listed_suite_shows_each_run_s_length_and_the_folder_of_a_finished_one(planned, capsys):
    first, _ = planned(**BASE, rows={"a": None, "b": {"max_steps": 3}}).runs
    write_json(first.result_path, {"scores": {}})
    cli.main(["list", "mine.yaml"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines == ["mine 1 of 2 runs", f"a, seed 0 10 s {first.folder}", "b, seed 0 3 steps to do"]


def test_listing_the_suites_needs_no_torch():
    script = "import sys, swarmbench.cli as cli; cli.main(['list']); assert 'torch' not in sys.modules"
    listed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert "evmap-table1" in listed
