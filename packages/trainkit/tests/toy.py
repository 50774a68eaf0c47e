"""A command around a one-weight model, whose right answers can be worked out by hand."""

import pandas as pd
import torch
from matplotlib.figure import Figure
from torchmetrics import MeanMetric

from trainkit import cli
from trainkit.data import DataModule
from trainkit.errors import UserError
from trainkit.task import Task


class ToyData(DataModule):
    """Pairs (x, 2x). The test split has x = first_test … first_test + 8."""

    def __init__(self, root: str = "here", first_test: int = 0, batch_size: int = 2):
        super().__init__()
        self.save_hyperparameters()

    def values(self, split):
        first = {"train": -8, "val": -30, "test": self.hparams.first_test}[split]
        return list(range(first, first + (9 if split == "test" else 8)))

    def dataset(self, split):
        return self.values(split)

    def collate(self, items):
        return torch.tensor(items, dtype=torch.float32)

    def sources(self, split):
        return [f"x={value}" for value in self.values(split)]


class other(ToyData):
    """Another data set, which also has a root."""

    def __init__(self, root: str = "elsewhere", batch_size: int = 2):
        super().__init__(root, 100, batch_size)


class Line(Task):
    monitor = "error"

    def __init__(self, rate: float = 0.005, width: int = 1, label: str = "line"):
        super().__init__()
        self.save_hyperparameters()
        if width < 1:
            raise UserError("The width must be positive.")
        self.error, self.mean_x = MeanMetric(), MeanMetric()

    def describe(self, datamodule):
        return {"items": len(datamodule.dataset("train"))}

    def build(self, facts):
        self.weight = torch.nn.Parameter(torch.rand(self.hparams.width))

    def training_step(self, x):
        loss = (self.weight.mean() * x - 2 * x - 0.1 * torch.randn_like(x)).square().mean()
        self.log("loss", loss)
        return loss

    def validation_step(self, x):
        self.error.update((self.weight.mean() * x - 2 * x).abs())
        self.mean_x.update(x)

    test_step = validation_step

    def predict_step(self, x):
        return pd.DataFrame({"x": x.tolist(), "label": self.hparams.label})

    def scores(self):
        mean_x = self.mean_x.compute()
        return {
            "line": {"error": self.error.compute(), "mean x": mean_x},
            "zero": {"error": 2 * mean_x.abs()},
        }

    def figure(self):
        figure = Figure()
        figure.subplots().plot([0, 1], [0, self.weight.mean().item()])
        return figure

    def configure_optimizers(self):
        rate = self.hparams.rate
        optimizer = torch.optim.SGD(self.parameters(), abs(rate), momentum=0.1, maximize=bool(rate < 0))
        return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)]


def main(args=None):
    defaults = {"max_epochs": 3, "enable_progress_bar": False, "log_every_n_steps": 1}
    return cli.main(args, "toy", Task, ToyData, Line, ToyData, defaults)
