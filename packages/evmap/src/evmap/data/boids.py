"""Boids whose interaction is on, off, or switched while they are filmed."""

from typing import Literal

import numpy as np

import swarmsim
from evmap.data.clip import Clip, Labels
from evmap.data.filming import benchmark_scale, benchmark_stream
from evmap.data.simulated import SimulatedData
from evmap.scale import Scale
from trainkit.data import Split

Switch = Literal["never", "fixed", "random"]

STEADY_TICKS, SWITCHED_TICKS = 200, 600
FIXED_SWITCHES = (150, 450)
SHORTEST_PHASE = 40


def random_switches(rng: np.random.Generator, ticks: int, count: int) -> list[int]:
    """Draw ticks that lie at least `SHORTEST_PHASE` from each other and from both ends."""
    slack = np.sort(rng.integers(ticks - (count + 1) * SHORTEST_PHASE, size=count))
    return (slack + SHORTEST_PHASE * np.arange(1, count + 1)).tolist()


def switched_run(
    interacting: bool, switches: list[int], ticks: int, seed: int, agents: int = 100
) -> tuple[swarmsim.Run, np.ndarray]:
    """Return a run whose interaction flips at the given ticks, and whether it is on at each tick."""
    rules = swarmsim.Boids().without_interaction(), swarmsim.Boids()
    schedule = {tick: rules[(interacting + flips) % 2] for flips, tick in enumerate(switches, 1)}
    run = swarmsim.simulate(rules[interacting], agents, ticks, seed, schedule=schedule)
    return run, (run.parameter("alignment_strength") > 0).astype(float)


class boids(SimulatedData):
    """100 walled Boids, for detecting interaction and its changes.

    Args:
        switch: `never` keeps half the sequences on and half off for 200 ms. `fixed` turns interaction on
            at 150 ms and off at 450 ms of 600. `random` starts either way and switches twice at any times.
        train: Training sequences.
        val: Validation sequences.
        test: Test sequences.
        noise: Random events to add, as a share of the clean ones.
        seed: Chooses another draw of the whole data set.
        batch_size: Sequences in a batch.
    """

    kind = "boids"

    def __init__(
        self,
        switch: Switch = "random",
        train: int = 200,
        val: int = 50,
        test: int = 100,
        noise: float = 0.0,
        seed: int = 0,
        batch_size: int = 4,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()

    def usual_scale(self) -> Scale:
        return benchmark_scale(swarmsim.Boids.default_world)

    def simulate(self, index: int, seed: int) -> tuple[swarmsim.Run, np.ndarray]:
        """Return a sequence's run, and whether its interaction is on at each tick."""
        interacting, switches, ticks = {
            "never": (bool(index % 2), [], STEADY_TICKS),
            "fixed": (False, list(FIXED_SWITCHES), SWITCHED_TICKS),
            "random": (
                bool(index % 2),
                random_switches(np.random.default_rng(seed + 1), SWITCHED_TICKS, 2),
                SWITCHED_TICKS,
            ),
        }[self.hparams["switch"]]
        return switched_run(interacting, switches, ticks, seed)

    def replay(self, index: int, seed: int, labels: Labels) -> swarmsim.Run:
        return self.simulate(index, seed)[0]

    def generate(self, index: int, seed: int) -> Clip:
        run, truth = self.simulate(index, seed)
        labels = Labels(len(run) - 1, polarization=swarmsim.polarization(run), interacting=truth)
        return Clip(benchmark_stream(run, self.hparams["noise"], seed), self.usual_scale(), labels)

    def summary(self, split: Split) -> str:
        return f"{self.hparams[split]} {split} Boids sequences with switch={self.hparams['switch']}."
