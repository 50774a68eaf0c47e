"""evMAP's speed, arithmetic and memory: `python -m swarmbench.speed.evmap`."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

from torch.utils.flop_counter import FlopCounterMode

import eventsynth
import evmap
import swarmsim
from evmap.data.filming import film
from evmap.recording import open_recording
from swarmbench.speed.timing import best_seconds

PAPER_GFLOP = 21.6  # for 200 ms, from the paper's Table 1


def _report_recording(folder: Path, ticks: int) -> None:
    events = film(swarmsim.simulate(swarmsim.NetLogo(max_align_turn=1.0), steps=ticks, seed=7), 7)
    path = folder / f"{ticks}.h5"
    eventsynth.write(path, events)
    predictor = evmap.Predictor()

    def analyse() -> None:
        predictor.predict(open_recording(path).pieces)

    seconds = best_seconds(analyse)
    tracemalloc.start()
    analyse()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with FlopCounterMode(display=False) as counter:
        analyse()
    gflop = counter.get_total_flops() / 1e9 * 200 / ticks
    command: list[str | Path] = [
        Path(sys.executable).with_name("evmap"),
        "analyze",
        path,
        "--out",
        folder / "out.csv",
        "--overwrite",
    ]
    whole = best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), 2)
    print(
        f"{ticks:,} ms at {len(events) / ticks:,.0f} events/ms: "
        f"{ticks / 1000 / seconds:.1f}× real time from Python, "
        f"{whole:.1f} s as a command, {peak / 2**20:.0f} MiB of arrays, "
        f"{gflop:.2f} GFLOP per 200 ms in the networks ({gflop / PAPER_GFLOP:.1%} of the paper's)"
    )


def main() -> None:
    """Time a usual recording, a ten times longer one, and generating the benchmark."""
    with tempfile.TemporaryDirectory() as folder:
        for ticks in (300, 3000):
            _report_recording(Path(folder), ticks)
        os.environ["SWARMCAST_CACHE"] = folder
        print(f"Generating the 990 sequences: {best_seconds(evmap.flocks().prepare_data, 1):.1f} s")


if __name__ == "__main__":
    main()
