import json
import os
import struct
import time
from pathlib import Path

import pandas as pd
import pytest
import wandb
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from swarmbench import cli, figures, report, table
from swarmbench.plan import write_json

BASE = {"command": "elma", "columns": ["minADE"], "defaults": {"model": "Elma", "budget_s": 10}}


def finish(run, error, trivial=9.0, **tables):
    """Store what a finished run leaves."""
    result = {
        "id": str(run),
        "scores": {"own": {"minADE": error}, "constant velocity": {"minADE": trivial}},
        "protocol": "12 agents.",
        "cost": {"parameters": 1234, "GFLOP": 0.5, "latency ms": 2.0},
        "training": {"steps": 70, "training s": 9.5, "hardware": "Abacus"},
        "tested on": "Abacus",
    }
    write_json(run.result_path, result)
    write_json(run.folder / "fit" / "config.yaml", {"seed_everything": run.seed})
    (run.folder / "fit" / "metrics.csv").write_text("step,train/loss,val/minADE\n9,3,\n19,2,\n19,,1\n")
    run.test_folder.mkdir(exist_ok=True)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(run.test_folder / f"{name}.csv")


def cells(page):
    return [[cell.strip() for cell in line.split(" | ")] for line in page.replace("|\n", "| \n").splitlines()]


def test_a_partial_report_has_mean_spread_cost_baseline_and_the_paper_s_figures_but_no_path(planned, refused):
    published = {"A paper": {"columns": ["minADE"], "rows": {"theirs": [0.25]}}}
    rows = {"first": {"seeds": [0, 1, 2], "auxiliary": True}, "second": {"model.width": 1}}
    plan = planned(**BASE, rows=rows, published=published, given={"data.root": "secret"})
    for run, error in zip(plan.runs, (1.0, 2.0, 3.0), strict=False):
        finish(run, error)
    args = ["report", "mine.yaml", "--data.root", str(Path("secret").resolve()), "--out", "out"]
    cli.main(args)
    page = Path("out/mine-cpu.md").read_text()
    assert ["| first †", "3", "2.000 ± 1.000", ""] in cells(page)
    assert ["| constant velocity", "", "9.000", ""] in cells(page)
    assert ["| first", "1,234", "0.5", "2.00", "70", "9.5", "10", "Abacus", ""] in cells(page)
    assert "left out:** second, seed 0" in page
    assert "| theirs" in page.partition("The paper's own figures")[2]
    lines = pd.read_csv("out/mine-cpu.csv", index_col="row")
    assert lines["kind"].to_dict() == {"first": "model", "constant velocity": "trivial", "theirs": "paper"}
    assert [b"secret" in path.read_bytes() for path in Path("out").iterdir()] == [False] * 3
    assert "--overwrite" in refused(*args)


def test_the_report_s_command_can_be_pasted_and_a_paper_s_costs_are_not_taken_for_ours(planned):
    published = {"A paper": {"columns": ["parameters"], "rows": {"theirs": [7]}}}
    plan = planned("my own.yaml", **BASE, rows={"a": None}, published=published, given={"model.x": "[1, 2]"})
    finish(plan.runs[0], 1.0)
    ours, _, theirs = report.write_report(plan, Path("out"), False).page.read_text().partition("## The paper")
    assert "    swarmbench run 'my own.yaml' --size cpu --model.x '[1, 2]'\n" in ours
    assert ("theirs" in ours, "theirs" in theirs) == (False, True)


def test_a_row_whose_own_module_was_edited_after_training_is_named(planned):
    Path("own.py").touch()
    plan = planned(**BASE, rows={"shipped": None, "mine": {"model": "own.Model"}})
    for run in plan.runs:
        finish(run, 1.0)
    assert "--redo" not in report.write_report(plan, Path("before"), False).scores
    os.utime("own.py", (time.time() + 5,) * 2)
    assert "its module:** mine. Pass `--redo" in report.write_report(plan, Path("after"), False).scores


def test_the_mean_of_folds_counts_each_once_and_needs_them_all(planned):
    rows = {"whole": {"seeds": [0, 1]}, "part": {"model.width": 1}}
    plan = planned(**BASE, folds={"data.fold": ["a", "b"]}, rows=rows)
    for run, error in zip(plan.runs, (1.0, 3.0, 2.0, 6.0, 5.0), strict=False):
        finish(run, error, trivial={"a": 10.0, "b": 20.0}[run.fold])
    found = cells(report.write_report(plan, Path("out"), False).scores)
    assert ["| whole", "2", "1.500 ± 0.707", "4.500 ± 2.121", "3.000 ± 1.414", ""] in found
    assert found[3][:5] == ["| part", "1", "5.000", "", ""]
    assert found[4][2:5] == ["10.00", "20.00", "15.00"]


def test_rows_on_other_data_get_their_own_baseline(planned):
    plan = planned(**BASE, rows={"a": None, "b": {"data.x": 1}, "c": {"data.x": 2}})
    for run, trivial in zip(plan.runs, (4.0, 4.0, 5.0), strict=True):
        finish(run, 1.0, trivial)
    lines = table.summarise(plan, table.finished_runs(plan)).query("kind == 'trivial'")
    expected = {"constant velocity, as for a": 4, "constant velocity, as for c": 5}
    assert lines.set_index("row")["minADE"].to_dict() == expected


def test_a_column_may_be_named_in_any_letter_case(planned):
    plan = planned(**BASE | {"columns": ["MINFDE", "minADE"]}, rows={"a": None})
    lines = pd.DataFrame({"kind": ["model"], "minADE": 1.0, "minFDE": 2.0, "topADE": 3.0})
    assert table.score_columns(plan, lines) == ["minFDE", "minADE"]


def test_a_name_stays_text_in_the_csv_and_the_plot(planned):
    plan = planned(**BASE, rows={r"=SUM(1)|$\nonsense{$": None})
    finish(plan.runs[0], 1.0)
    written = report.write_report(plan, Path("out"), False)
    assert pd.read_csv("out/mine-cpu.csv")["row"][0] == r"'=SUM(1)|$\nonsense{$"
    assert written.pictures["scores"].read_bytes().startswith(b"\x89PNG")


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.text("a1 \n\\|*_`[]()<>!&#;~-:/", min_size=1, max_size=12).filter(str.split))
def test_any_name_is_one_cell_of_plain_text_in_markdown(name):
    tokens = MarkdownIt("js-default", {"html": True}).parse(
        f"| h | i |\n|---|---|\n| {report.text(name)} | x |"
    )
    cell, following = [token.children for token in tokens if token.type == "inline"][2:]
    assert [(part.type, part.content) for part in cell] == [("text", " ".join(name.split()))]
    assert following[0].content == "x"


def test_the_figures_draw_each_row_s_mean_over_seeds(planned):
    kinds = [{"kind": kind} for kind in ("strength", "convergence", "change", "accuracy")]
    plan = planned(**BASE, figures=kinds, rows={"row": {"seeds": [0, 1]}})
    for run, value in zip(plan.runs, (0.2, 0.6), strict=True):
        common = {"predictor": ["own", "time only"], "task": "strength", "strength": 3.0}
        finish(
            run,
            1.0,
            eot_by_strength=common | {"eot": [value, 0.9]},
            error_ratios=common | {"t_over_tc": 0.5, "ratio": [2 * value, 1.5]},
            predictions={"t_ms": [4, 8], "interacting": value, "true_interacting": 1, "short_gate": 0.3},
        )
    finished = table.finished_runs(plan)
    drawn = figures.draw(plan, finished, table.summarise(plan, finished))
    starts = {
        name: [line.get_ydata()[0] for panel in drawn[name].axes for line in panel.get_lines()]
        for name in drawn.keys() - {"scores"}
    }
    expected = {"strength": [0.4, 0.9, 0.8, 1.5], "change": [0.4, 0.3], "accuracy": [0.5, 1]}
    assert starts == {name: pytest.approx(values) for name, values in expected.items()}


def logged(path):
    """Read an offline W&B file, which is a LevelDB log of protocol buffers."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, payload = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if -at % 2**15 < 7:
            at += -at % 2**15
        _, size, kind = struct.unpack_from("<IHB", data, at)
        payload, at = payload + data[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):
            yield Record.FromString(payload)
            payload = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_wandb_gets_one_offline_group_with_configs_curves_the_table_and_the_figures(planned, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "online")
    finish(planned(**BASE, rows={"row": {"seeds": [5]}}).runs[0], 1.5)
    for _ in range(2):  # the second time has nothing to add
        cli.main(["run", "mine.yaml"])
    wandb.teardown()  # its service would keep this test's folder for later tests
    runs = {}
    for path in Path("runs").glob("**/wandb/offline-run-*/*.wandb"):
        records = list(logged(path))
        (start,) = (record.run for record in records if record.HasField("run"))
        assert start.display_name not in runs
        assert start.run_group == "mine-cpu"
        history = [values(record.history.item) for record in records if record.HasField("history")]
        summary = values(item for record in records for item in record.summary.update)
        runs[start.display_name] = path.parent / "files", values(start.config.update), history, summary
    _, config, history, summary = runs.pop("row, seed 5")
    assert (config["seed_everything"], config["budget_s"], summary["test/minADE"]) == (5, 10, 1.5)
    assert [(step["_step"], step["train/loss"]) for step in history] == [(9, 3), (19, 2)]
    ((files, _, history, _),) = runs.values()
    stored = json.loads((files / history[0]["results.path"]).read_text())
    assert [line[stored["columns"].index("minADE")] for line in stored["data"]] == [1.5, 9]
    assert (files / history[0]["scores.path"]).read_bytes().startswith(b"\x89PNG")
