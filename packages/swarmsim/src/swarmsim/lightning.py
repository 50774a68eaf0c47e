"""Simulated runs for Lightning. Needs the `lightning` extra."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import lightning
import torch
from torch.utils.data import DataLoader, Dataset, Subset

from swarmsim.files import save
from swarmsim.limits import whole
from swarmsim.measures import convergence_time, polarization
from swarmsim.rendering import Size, Style, render
from swarmsim.rule import Rule
from swarmsim.run import Run
from swarmsim.simulation import DEFAULT_STEPS, Setting, Simulation, simulate

Sample = dict[str, Any]


class FlockDataset(Dataset[Sample]):
    """One run for each seed, simulated when it is asked for.

    A sample holds `seed`, `positions` and `velocities` (ticks, agents, dims), `polarization` (ticks,),
    `parameters` (the truth by name, each (ticks,)), `convergence_time` (−1 if there is none) and, if
    `size` is given, `frames` (frames, height, width) as uint8.

    Args:
        rules: One rule, or n of a kind, in which case seed s has rule s mod n.
        seeds: One for each sample.
        agents: As for `simulate`.
        steps: As for `simulate`.
        size: As for `render`; without it there are no frames.
        style: The other options of `render`.
        **setting: As for `simulate`.
    """

    def __init__(
        self,
        rules: Rule | Sequence[Rule],
        seeds: Sequence[int] = range(1000),
        agents: int | None = None,
        steps: int = DEFAULT_STEPS,
        size: Size | None = None,
        style: Style | None = None,
        **setting: Unpack[Setting],
    ) -> None:
        self.rules = list(rules) if isinstance(rules, Sequence) else [rules]
        if len({type(rule) for rule in self.rules}) != 1:
            raise ValueError("rules must be one rule, or several of the same kind")
        if len(set(seeds)) != len(seeds):
            raise ValueError("seeds must all differ, or the same run would appear twice")
        Simulation(self.rules[0], agents, **setting)  # fail here, not in a worker process
        self.seeds, self.agents, self.steps = seeds, agents, whole("steps", steps)
        self.size, self.style, self.setting = size, style or Style(), setting

    def __len__(self) -> int:
        return len(self.seeds)

    def run(self, index: int) -> Run:
        """Return the run behind a sample."""
        seed = self.seeds[index]
        return simulate(self.rules[seed % len(self.rules)], self.agents, self.steps, seed, **self.setting)

    def __getitem__(self, index: int) -> Sample:
        run = self.run(index)
        converged = convergence_time(run)
        sample = {
            "seed": self.seeds[index],
            "positions": torch.from_numpy(run.positions).float(),
            "velocities": torch.from_numpy(run.velocities).float(),
            "polarization": torch.from_numpy(polarization(run)).float(),
            "parameters": {
                name: torch.from_numpy(run.parameter(name)).float() for name in self.rules[0].parameters
            },
            "convergence_time": -1 if converged is None else converged,
        }
        if self.size is not None:
            sample["frames"] = torch.from_numpy(render(run, self.size, **self.style))
        return sample


class FlockDataModule(lightning.LightningDataModule):
    """Trajectories or frames, split by seed so that no run is in two parts.

    Args:
        dataset: The runs. The last are for testing, those before them for validation, the rest for training.
        val_fraction: The share for validation.
        test_fraction: The share for testing and prediction.
        batch_size: Runs in a batch.
        num_workers: Processes that simulate.
    """

    def __init__(
        self,
        dataset: FlockDataset,
        val_fraction: float = 0.1,
        test_fraction: float = 0.1,
        batch_size: int = 8,
        num_workers: int = 0,
    ) -> None:
        super().__init__()
        test_start = len(dataset) - round(test_fraction * len(dataset))
        val_start = test_start - round(val_fraction * len(dataset))
        if not 0 < val_start <= test_start <= len(dataset):
            raise ValueError("val_fraction and test_fraction must be at least 0 and leave runs for training")
        self.dataset, self.batch_size, self.num_workers = dataset, batch_size, num_workers
        self._val_start, self._test_start = val_start, test_start

    def _loader(self, start: int, stop: int, shuffle: bool = False) -> DataLoader[Sample]:
        part = Subset(self.dataset, range(start, stop))
        return DataLoader(part, self.batch_size, shuffle, num_workers=self.num_workers)

    def train_dataloader(self) -> DataLoader[Sample]:
        return self._loader(0, self._val_start, shuffle=True)

    def val_dataloader(self) -> DataLoader[Sample]:
        return self._loader(self._val_start, self._test_start)

    def test_dataloader(self) -> DataLoader[Sample]:
        return self._loader(self._test_start, len(self.dataset))

    def predict_dataloader(self) -> DataLoader[Sample]:
        return self.test_dataloader()


class FlockGenerator(lightning.LightningModule):
    """Lets `Trainer.predict` share a data set's runs among its processes, each run made exactly once.

    Args:
        dataset: The runs to make.
        out: A folder that receives `SEED.npz` for each run, in which case the predictions are the paths.
            Without it they are the data set's samples.
        overwrite: Whether files in `out` may be replaced.
    """

    def __init__(
        self, dataset: FlockDataset, out: str | os.PathLike[str] | None = None, overwrite: bool = False
    ) -> None:
        super().__init__()
        self.dataset, self.out, self.overwrite = dataset, None if out is None else Path(out), overwrite

    def predict_dataloader(self) -> DataLoader[int]:
        indices: Any = range(len(self.dataset))
        return DataLoader(indices, batch_size=1)

    def predict_step(self, batch: torch.Tensor) -> Sample | Path:
        index = int(batch)
        if self.out is None:
            return self.dataset[index]
        self.out.mkdir(parents=True, exist_ok=True)
        path = self.out / f"{self.dataset.seeds[index]}.npz"
        save(path, self.dataset.run(index), overwrite=self.overwrite)
        return path
