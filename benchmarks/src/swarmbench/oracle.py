"""The least convergence EOT that any predictor could reach: `python -m swarmbench.oracle`.

The oracle knows the true state and rule, but not the order in which agents will turn.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from tqdm import tqdm

import swarmsim
from evmap.data.flocks import LATEST_CONVERGENCE, flocks, run_to_convergence
from evmap.data.simulated import seed_of
from evmap.metrics.eot import ErrorOverTime
from evmap.trivial import weighted_median
from trainkit.data import Split

# Futures are seeded above every seed of the benchmark, so that none repeats the true run's chance.
FIRST_SEED = 2**40


def predict(
    run: swarmsim.Run, rule: swarmsim.Rule, tick: int, futures: int, rng: np.random.Generator
) -> float:
    """Return the T_c with the least expected EOT, from simulated futures with tick < T_c ≤ 1,000."""
    ends: list[int] = []
    for seed in rng.integers(FIRST_SEED, 2 * FIRST_SEED, 4 * futures).tolist():
        simulation = swarmsim.Simulation(rule, seed=seed, start=run[tick : tick + 1])
        if remaining := run_to_convergence(simulation, LATEST_CONVERGENCE - tick)[1]:
            ends.append(tick + remaining)
        if len(ends) == futures:
            break
    # A sequence's error is relative to T_c and is averaged over T_c milliseconds.
    return weighted_median(np.array(ends), np.array(ends, float) ** -2) if ends else tick + 1.0


def sequence_eot(data: flocks, index: int, name: str, futures: int, every: int) -> float:
    """Return the oracle's EOT on one sequence, predicting afresh every few milliseconds."""
    run, _ = data.simulate(index, seed_of(name))
    convergence, rng = len(run) - 1, np.random.default_rng(seed_of(name))
    ticks = np.arange(0, convergence, every)
    values = [predict(run, data.rule(index), int(tick), futures, rng) for tick in ticks]
    metric = ErrorOverTime(fallback=values[0])
    metric.update(torch.tensor(ticks, dtype=torch.float32), torch.tensor(values), convergence, convergence)
    return float(metric.compute()["overall"])


def score(data: flocks, split: Split, sequences: int | None, futures: int, every: int) -> tuple[float, str]:
    """Return the oracle's EOT on a split's first sequences, and a sentence that states it in full."""
    names = data.sources(split)[:sequences]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        scored = pool.map(
            lambda index: sequence_eot(data, index, names[index], futures, every), range(len(names))
        )
        errors = np.array(list(tqdm(scored, "Simulating futures", len(names), unit="sequence", disable=None)))
    return float(errors.mean()), (
        f"Oracle convergence EOT: {errors.mean():.3f} ± {errors.std() / np.sqrt(len(errors)):.3f} "
        f"(standard error) on {len(errors)} of the {len(data.sources(split))} {split} flocks, "
        f"{futures} futures every {every} ms."
    )


def main(args: Sequence[str] | None = None) -> None:
    """Print the oracle's EOT on the swarm benchmark."""
    parser = argparse.ArgumentParser("python -m swarmbench.oracle", description=__doc__)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--futures", type=int, default=32)
    parser.add_argument("--every", type=int, default=8, help="milliseconds between predictions")
    parser.add_argument("--sequences", type=int, help="score only the first so many")
    options = parser.parse_args(args)
    if min(options.futures, options.every) < 1:
        parser.error("--futures and --every must be at least 1")
    print(score(flocks(), options.split, options.sequences, options.futures, options.every)[1])


if __name__ == "__main__":
    main()
