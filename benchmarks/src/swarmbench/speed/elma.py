"""Sampling 20 futures for a crowd: ELMA's default against 50 Langevin steps from noise."""

import argparse
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch

import elma
from elma.batch import Tracks
from elma.schema import Schema
from swarmbench.speed.timing import best_seconds

# The time does not depend on the weights, so the chains from noise are left untrained.
FROM_NOISE: dict[str, dict[str, Any]] = {
    "50 steps from noise, the default's energy": {},
    "50 steps from noise, the paper's two layers and every step, at that width": {"layers": 2, "stride": 1},
}


def walkers(agents: int, schema: Schema) -> Tracks:
    """Return the past of people who cross a square in all directions, one to every four square metres."""
    rng, steps = np.random.default_rng(0), schema.protocol.past_steps
    places = rng.uniform(0, 2 * agents**0.5, (agents, 1, 2))
    paths = places + np.arange(steps)[:, None] * rng.normal(0, 0.35, (agents, 1, 2))
    nothing = torch.zeros(agents, steps, 0)
    return Tracks(
        positions=torch.tensor(paths, dtype=torch.float32),
        sizes=torch.zeros(agents, steps, 2),
        cues=nothing,
        features=nothing,
        actions=nothing,
        present=torch.ones(agents, steps, dtype=torch.bool),
        labelled=nothing.bool(),
        window=torch.zeros(agents, dtype=torch.int64),
    )


def main() -> None:
    """Print the time of each sampler, and its ratio to the default's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=10)
    args = parser.parse_args()
    shipped = elma.Forecaster().model
    models = {"Default: proposal, choice and 2 steps": shipped}
    for name, settings in FROM_NOISE.items():
        models[name] = elma.Elma(start="noise", steps=50, width=shipped.hparams["width"], **settings).eval()
        models[name].build(asdict(shipped.schema))
    past = walkers(args.agents, shipped.schema)
    seconds = [best_seconds(partial(model.sample, past, 0), args.repeats) for model in models.values()]
    print(f"| 20 futures for {args.agents} agents | Time | Ratio |\n|---|---|---|")
    for name, time in zip(models, seconds, strict=True):
        print(f"| {name} | {1000 * time:,.0f} ms | {time / seconds[0]:.1f} |")


if __name__ == "__main__":
    main()
