"""Starting jobs through submitit, on this machine or on SLURM, and leaving none behind."""

import contextlib
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil
import submitit
from submitit.core.utils import FailedJobError

from trainkit.errors import UserError

Work = Callable[[], None]
Ended = Callable[[int, Path], None]

POLL_S = 0.1
YEAR_MIN = 365 * 24 * 60
SLURM_DEFAULTS = {"job_name": "swarmbench", "gpus_per_node": 1, "cpus_per_task": 4, "mem": "32G"}


def visible_gpus() -> list[str]:
    """Name each GPU as CUDA_VISIBLE_DEVICES must."""
    import torch

    count, listed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(index) for index in range(count)]


def run_here(works: Sequence[Work], logs: Path, workers: int, gpus: Sequence[str], ended: Ended) -> None:
    """Run each work in a process of its own, in order, and call `ended` with its index and its log.

    Args:
        works: What to run.
        logs: The folder for submitit's files.
        workers: How many run at once.
        gpus: Those that the workers share out.
        ended: Told of each work that ends, however it does.
    """
    logs.mkdir(parents=True, exist_ok=True)
    # A local job is named by its process id, which an earlier suite's job may have had.
    executor = submitit.LocalExecutor(tempfile.mkdtemp(dir=logs, prefix="local-"))
    executor.update_parameters(timeout_min=YEAR_MIN, stderr_to_stdout=True)
    waiting = list(enumerate(works))
    running: dict[int, tuple[int, submitit.Job]] = {}
    others = set(psutil.Process().children())
    try:
        while waiting or running:
            for slot in range(min(workers, len(works))):
                if slot in running and running[slot][1].done():
                    index, job = running.pop(slot)
                    ended(index, job.paths.stdout)
                if slot not in running and waiting:
                    index, work = waiting.pop(0)
                    with _ctrl_c_held():
                        job = executor.submit(_on_gpu, gpus[slot % len(gpus)] if gpus else "", work)
                    running[slot] = index, job
            time.sleep(POLL_S)
    except BaseException:
        _kill([child for child in psutil.Process().children() if child not in others])
        raise


def run_on_slurm(works: Sequence[Work], logs: Path, parameters: dict[str, Any], ended: Ended) -> None:
    """Run the works as one job array, with these of submitit's SLURM parameters, as `run_here` does."""
    if not (shutil.which("sbatch") and shutil.which("srun")):
        raise UserError("--slurm needs sbatch and srun on PATH. Leave it out to run on this machine.")
    executor = submitit.SlurmExecutor(logs / "slurm")
    try:
        executor.update_parameters(**SLURM_DEFAULTS | parameters, stderr_to_stdout=True)
        running = dict(enumerate(executor.submit_array(list(works))))
    except (ValueError, FailedJobError) as error:
        raise UserError(f"SLURM did not take the jobs. Check what follows --slurm. {error}") from None
    try:
        while running:
            time.sleep(1)
            for index in [index for index, job in running.items() if job.done()]:
                ended(index, running.pop(index).paths.stdout)
    finally:
        for job in running.values():
            job.cancel(check=False)


def _on_gpu(gpu: str, work: Work) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    work()


def _kill(processes: list[psutil.Process]) -> None:
    """End processes and their descendants. Each is stopped first, so that it starts no more."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()
            _kill(process.children())
            process.kill()


@contextlib.contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Keep Ctrl-C from what starts meanwhile. It would print tracebacks, and orphan its own children."""
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
