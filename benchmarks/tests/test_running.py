import contextlib
import os
import random
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest
import torch

from swarmbench import cli, launch, probe, report, running, worker
from trainkit.errors import UserError

TINY = {"extends": "elma-table2", "published": {}}
RUN = ("run", "mine.yaml", "--size", "smoke", "--wandb", "disabled")


@pytest.fixture
def in_process(monkeypatch):
    """Do the jobs in this process, as each new one takes seconds to import torch."""

    def run_here(works, logs, workers, gpus, ended):
        for index, work in enumerate(works):
            log = Path(f"{index}.log")
            with log.open("w") as file, contextlib.redirect_stderr(file):
                work()
            ended(index, log)

    monkeypatch.setattr(launch, "run_here", run_here)
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def shell(script):
    return partial(subprocess.run, ["sh", "-c", script], check=True)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_seeds_share_one_calibration_a_diverging_row_fails_alone_and_finished_runs_are_kept(
    planned, in_process, refused, capsys, monkeypatch
):
    monkeypatch.setattr(worker, "BUDGET_TOLERANCE", float("inf"))
    rows = {
        "wild": {"like": "MLP", "model.learning_rate": 1e30, "smoke": {"max_steps": 5}},
        "MLP": {"smoke": {"budget_s": 0.1, "seeds": [0, 1]}},
    }
    wild, *runs = planned(size="smoke", **TINY, rows=rows).runs
    message = refused(*RUN)
    assert "FAILED: wild, seed 0. The loss became" in message
    assert "Log: 0.log" in message
    first, second = (run.result() for run in runs)
    assert wild.result() is None
    assert first["training"]["steps"] == second["training"]["steps"]
    assert first["scores"]["MLP"] != second["scores"]["MLP"]
    assert pd.read_csv(runs[0].folder / "fit/metrics.csv")["val/minADE"].count() == 1

    cli.main([*RUN, "--only", "MLP", "--seeds", "1", "--redo"])
    assert runs[0].result() == first
    assert runs[1].result()["id"] != second["id"]
    cli.main([*RUN, "--only", "MLP"])
    assert "2 of 2 runs had finished" in capsys.readouterr().out


def test_a_fit_that_misses_its_budget_is_repeated_with_corrected_steps(planned, in_process, monkeypatch):
    monkeypatch.setattr(worker, "_calibrate", lambda *_: 1)
    (run,) = planned(size="smoke", **TINY, rows={"MLP": {"smoke": {"budget_s": 0.5}}}).runs
    worker.perform([run])
    (calibration,) = run.family.glob("steps-*.json")
    assert 1 < run.result()["training"]["steps"] == int(calibration.read_text())


def test_a_swarm_model_is_trained_once_for_two_tests_and_stands_beside_the_oracle(planned, in_process):
    rows = {"evMAP": None, "noisy": {"like": "evMAP", "test": {"data.noise": 0.5}}, "Oracle": None}
    defaults = {"smoke": {"data.train": 2, "data.test": 1, "data.strengths": [5, 5.5], "max_steps": 1}}
    plan = planned(size="smoke", extends="evmap-fig11", defaults=defaults, rows=rows)
    assert running.finish(plan.runs, None, None) == 0
    written = report.write_report(plan, Path("out"), False)
    lines = written.table.query("kind != 'paper'").set_index("row")
    assert list(lines.index) == ["evMAP", "noisy", "best constant", "time only", "Oracle"]
    assert list(lines["auxiliary labels"]) == [True, True, False, False, False]
    assert lines.loc["evMAP", "strength EOT"] != lines.loc["noisy", "strength EOT"]
    assert len(list(Path("runs").rglob("best.ckpt"))) == 1
    assert set(written.pictures) == {"scores", "strength"}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_full_disk_and_kills_a_suite_ends_with_an_unbroken_one_s_scores(planned, in_process):
    (run,) = planned(size="smoke", **TINY, rows={"MLP": None}).runs
    start = time.process_time()
    worker.perform([run])
    seconds, unbroken = time.process_time() - start, run.result()["scores"]
    worker.forget(run)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        assert running.finish([run], None, None) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    for seed in range(2):
        if not (child := os.fork()):
            try:
                worker.perform([run])
            finally:
                os._exit(0)
        time.sleep(random.Random(seed + 3).uniform(0, seconds))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    assert running.finish([run], None, None) == 0
    assert run.result()["scores"] == unbroken


def test_a_speed_benchmark_without_its_peer_is_reported_and_tried_again(planned, in_process, monkeypatch):
    def fake(command, **options):
        script = {"a": "print('| fast |')", "b": "import absent_peer", "c": "1 / 0"}[command[2][-1]]
        return real([sys.executable, "-c", script], **options)

    real = subprocess.run
    monkeypatch.setattr(worker.subprocess, "run", fake)
    plan = planned(rows={name: {"speed": name} for name in "abc"})
    assert running.finish(plan.runs, None, None) == 1
    page = report.write_report(plan, Path("out"), False).page.read_text()
    assert "| fast |" in page
    assert "Not measured. It needs absent_peer" in page
    assert [worker.finished(run) for run in plan.runs] == [True, False, False]


def test_flops_include_attention_lstms_and_gradients():
    tokens, lstm = torch.rand(1, 1, 5, 8), torch.nn.LSTM(8, 4, bias=False)
    attention = partial(torch.nn.functional.scaled_dot_product_attention, tokens, tokens, tokens)
    assert probe.flops(attention) == 2 * (2 * 5 * 5 * 8)
    assert probe.flops(lambda: lstm(tokens[0, 0])) == 5 * 2 * (8 + 4) * 4 * 4
    row, layer = torch.rand(1, 8, requires_grad=True), torch.nn.Linear(8, 3)
    assert probe.flops(lambda: torch.autograd.grad(layer(row).sum(), row)) == 2 * (2 * 8 * 3)


def test_workers_share_out_the_gpus_and_one_that_dies_does_not_stop_the_rest():
    works = [shell("kill -9 $PPID"), *[shell('echo "on $CUDA_VISIBLE_DEVICES."')] * 2]
    logs = {}
    launch.run_here(works, Path("logs"), 3, ["GPU-a", "GPU-b"], logs.__setitem__)
    assert "on GPU-b." in logs[1].read_text()
    assert "on GPU-a." in logs[2].read_text()
    assert "completed" not in logs[0].read_text()


def test_ctrl_c_ends_with_one_line_and_leaves_no_worker():
    script = """
import functools, pathlib, subprocess
from swarmbench import launch
from trainkit.errors import reported
work = functools.partial(subprocess.run, ["sh", "-c", "trap '' INT; touch started; sleep 100"])
with reported("swarmbench"):
    launch.run_here([work], pathlib.Path("logs"), 1, [], print)
"""
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, **options) as command:
        wait_for(Path("started").exists)
        workers = psutil.Process(command.pid).children(recursive=True)
        os.killpg(command.pid, signal.SIGINT)
        assert (command.communicate()[1], command.returncode) == (b"swarmbench: interrupted\n", 130)

    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    assert len(workers) >= 3
    wait_for(lambda: not any(map(alive, workers)))


# Stand-ins that run a job array at once, with the variables and log files that SLURM would give it.
SLURM = {
    "sbatch": """cp "$1" submitted.sh
        export SLURM_ARRAY_JOB_ID=7 SLURM_NTASKS=1 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0
        for task in 0 1; do SLURM_JOB_ID=8$task SLURM_ARRAY_TASK_ID=$task bash "$1" >&2 & done
        echo Submitted batch job 7""",
    "srun": """log=$(echo "$3" | sed "s/%A_%a/7_$SLURM_ARRAY_TASK_ID/; s/%t/0/")
        shift 3; exec "$@" >"$log" 2>&1""",
    "sacct": "",
    "scancel": "",
}


def test_one_option_submits_a_job_array_to_slurm(planned, refused, monkeypatch):
    Path("bin").mkdir()
    for name, script in SLURM.items():
        Path("bin", name).write_text(f"#!/bin/sh\nexec 2>/dev/null\n{script}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    Path("own.py").write_text("import baselines\nclass Model(baselines.MLP): ...")  # as in the tutorial
    good, _ = planned(
        size="smoke", **TINY, rows={"a": {"model": "own.Model"}, "bad": {"speed": "absent"}}
    ).runs
    assert "partition" in refused(*RUN, "--slurm", "queue=fast")
    message = refused(*RUN, "--slurm", "partition=fast", "--jobs", "2")
    assert "FAILED: bad. swarmbench.speed.absent failed" in message
    assert Path(message.partition("Log: ")[2].splitlines()[0]).is_file()
    assert good.result()["training"]["steps"] == 2
    flags = {f"#SBATCH --{flag}" for flag in ("partition=fast", "array=0-1%2", "gpus-per-node=1")}
    assert flags <= set(Path("submitted.sh").read_text().splitlines())


def test_slurm_that_is_absent_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="needs sbatch"):
        launch.run_on_slurm([print], Path("logs"), {}, print)
