"""The swarm benchmark: NetLogo flocks, each filmed until it has aligned."""

import numpy as np

import swarmsim
from evmap.data.clip import Clip, Labels
from evmap.data.filming import benchmark_scale, benchmark_stream
from evmap.data.simulated import MAX_ATTEMPTS, SimulatedData
from evmap.scale import Scale
from trainkit.data import Split
from trainkit.errors import UserError

LATEST_CONVERGENCE = 1000
HOLD_TICKS = 50
STRENGTHS = [1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 5.5]


def run_to_convergence(
    simulation: swarmsim.Simulation, ticks: int = LATEST_CONVERGENCE
) -> tuple[swarmsim.Run, int | None]:
    """Simulate until T_c is certain, or cannot lie within `ticks`. Return the run and T_c from its start."""
    run = simulation.advance(min(2 * HOLD_TICKS, ticks + HOLD_TICKS))
    while (found := swarmsim.convergence_time(run)) is None and len(run) <= ticks + HOLD_TICKS:
        run = swarmsim.concatenate([run, simulation.advance(min(64, ticks + HOLD_TICKS + 1 - len(run)))[1:]])
    return run, None if found is None else found - run.first_tick


class flocks(SimulatedData):
    """The swarm benchmark: 100 NetLogo agents, for interaction strength and convergence time.

    Args:
        train: Training sequences.
        val: Validation sequences.
        test: Test sequences.
        strengths: The values that the sequences take in turn, in degrees a ms. By default 1.5, 2.0 … 5.5.
        speed: The distance that an agent travels in a millisecond.
        noise: Random events to add, as a share of the clean ones.
        seed: Chooses another draw of the whole data set.
        batch_size: Sequences in a batch.
    """

    kind = "flocks"
    wraps = True

    def __init__(
        self,
        train: int = 594,
        val: int = 149,
        test: int = 247,
        strengths: list[float] | None = None,
        speed: float = 1.0,
        noise: float = 0.0,
        seed: int = 0,
        batch_size: int = 8,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.check_settings()
        self.strengths = strengths or STRENGTHS
        if not 0.1 <= speed <= 2 or not all(0 < strength <= 180 for strength in self.strengths):
            raise UserError("data.speed must be from 0.1 to 2, and data.strengths above 0 and at most 180.")

    def usual_scale(self) -> Scale:
        return benchmark_scale(swarmsim.NetLogo.default_world, self.hparams["speed"])

    def rule(self, index: int) -> swarmsim.NetLogo:
        """Return the rule of a split's sequence."""
        strength = self.strengths[index % len(self.strengths)]
        return swarmsim.NetLogo(max_align_turn=strength, speed=self.hparams["speed"])

    def simulate(self, index: int, seed: int) -> tuple[swarmsim.Run, int]:
        """Return a sequence's run, which ends at T_c, and the number of runs that it replaces."""
        for attempt in range(MAX_ATTEMPTS):
            run, convergence = run_to_convergence(swarmsim.Simulation(self.rule(index), seed=seed + attempt))
            if convergence:
                return run[: convergence + 1], attempt
        raise UserError(
            f"No flock of {self.rule(index)} aligned within {LATEST_CONVERGENCE} ms. "
            "Raise data.strengths or data.speed."
        )

    def generate(self, index: int, seed: int) -> Clip:
        run, discarded = self.simulate(index, seed)
        end, scale = len(run) - 1, self.usual_scale()
        labels = Labels(
            end,
            self.rule(index).max_align_turn * scale.tick_ms,
            end,
            swarmsim.polarization(run),
            discarded_runs=discarded,
        )
        return Clip(benchmark_stream(run, self.hparams["noise"], seed), scale, labels)

    def replay(self, index: int, seed: int, labels: Labels) -> swarmsim.Run:
        simulation = swarmsim.Simulation(self.rule(index), seed=seed + int(labels.discarded_runs))
        return simulation.advance(int(labels.duration_ms))

    def summary(self, split: Split) -> str:
        labels = self.labels(split)
        ends = [clip.convergence_ms for clip in labels]
        return (
            f"{len(labels)} {split} flocks, median T_c {np.median(ends):.0f} ms, "
            f"{self.event_rate(split):,.0f} events/ms. {sum(clip.discarded_runs for clip in labels)} runs "
            f"had no T_c by {LATEST_CONVERGENCE} ms and were replaced."
        )
