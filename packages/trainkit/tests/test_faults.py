import errno
import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from trainkit.checkpoint import read_checkpoint
from trainkit.data import ExactShard

LAST = Path("runs/toy/fit-1/checkpoints/last.ckpt")


@pytest.fixture
def in_second_epoch(toy, monkeypatch):
    """Have something happen in the last batch of the second epoch."""

    def arrange(fault):
        def hook(self, optimizer):
            if self.global_step == 7:
                fault(self)

        monkeypatch.setattr(toy.Line, "on_before_optimizer_step", hook)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield arrange
    signal.signal(signal.SIGINT, handler)  # Lightning ignores it after a first one


def test_a_full_disk_keeps_the_earlier_checkpoint_and_the_next_run_continues(run, refused, in_second_epoch):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    in_second_epoch(lambda model: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1])))
    try:
        message = refused("fit")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.strerror(errno.EFBIG) in message
    assert "checkpoints/best.ckpt" in message
    assert sorted(path.name for path in LAST.parent.iterdir()) == ["best.ckpt", "last.ckpt"]
    assert read_checkpoint(LAST)["global_step"] == 4
    in_second_epoch(lambda model: None)
    assert read_checkpoint(run("fit", "--ckpt_path", LAST) / "checkpoints/last.ckpt")["global_step"] == 12


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_one_line_and_a_failing_exit_code(run, in_second_epoch, capsys, number):
    in_second_epoch(lambda model: signal.raise_signal(number))
    with pytest.raises(SystemExit) as stop:
        run("fit")
    assert (stop.value.code, capsys.readouterr().err) == (130, "toy: interrupted\n")
    assert read_checkpoint(LAST)["global_step"] in (4, 8)


def test_a_bad_gradient_in_an_epoch_s_last_step_does_not_reach_a_checkpoint(refused, in_second_epoch):
    in_second_epoch(lambda model: model.weight.grad.fill_(torch.nan))
    assert "weights are not finite" in refused("fit", "--trainer.limit_val_batches", 0)
    assert read_checkpoint(LAST)["state_dict"]["weight"].isfinite().all()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_run_killed_at_any_moment_continues_to_the_unbroken_run_s_weights(run):
    options = ["--trainer.max_epochs", 6, "--model.rate", 0.0005]
    whole = read_checkpoint(run("fit", *options) / "checkpoints/last.ckpt")
    for seed in range(2):
        last = Path(f"killed-{seed}/checkpoints/last.ckpt")
        if not (child := os.fork()):
            try:
                run("fit", *options, "--run_dir", f"killed-{seed}")
            finally:
                os._exit(0)
        deadline = time.monotonic() + 60
        while not last.exists() and time.monotonic() < deadline:
            time.sleep(0.002)
        time.sleep(random.Random(seed).uniform(0, 0.05))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        rest = run("fit", "--ckpt_path", last) / "checkpoints/last.ckpt"
        assert read_checkpoint(rest if rest.exists() else last)["state_dict"] == whole["state_dict"]


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.integers(1, 30), st.integers(1, 5), st.integers(1, 8))
def test_any_number_of_processes_share_out_the_batches_of_one(items, processes, size):
    def batches(indices):
        return [indices[start : start + size] for start in range(0, len(indices), size)]

    shares = [list(ExactShard(range(items), processes, rank, size)) for rank in range(processes)]
    assert sorted(batch for share in shares for batch in batches(share)) == batches(list(range(items)))
