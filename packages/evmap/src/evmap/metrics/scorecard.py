"""Every metric of one predictor."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchmetrics import MeanMetric

from evmap.data.clip import Labels
from evmap.metrics.coverage import Coverage
from evmap.metrics.detection import Detection
from evmap.metrics.eot import ErrorOverTime
from evmap.metrics.timeline import held
from evmap.targets import FAMILIAR_ABOVE

# The timeline's column for each task that EOT scores, and that of its interval's bounds.
EOT_COLUMNS = {"strength": "strength", "convergence": "convergence_ms"}
BOUNDS = {"strength": "strength_{}", "convergence": "convergence_{}_ms"}


class Scorecard(nn.Module):
    """Score timelines on whatever they predict and their clips have labels for.

    Args:
        trivial: What `fit_trivial` returned. Its constants stand in before a timeline's first row.
    """

    def __init__(self, trivial: Mapping[str, Any]) -> None:
        super().__init__()
        self.constants = {
            name: entry["constant"] for name, entry in trivial.items() if isinstance(entry, dict)
        }
        self.eot = nn.ModuleDict(
            {
                task: ErrorOverTime(self.constants[column], trivial["levels"])
                for task, column in EOT_COLUMNS.items()
                if column in self.constants
            }
        )
        self.coverage = nn.ModuleDict({task: Coverage() for task in self.eot})
        self.detection = Detection()
        self.means = nn.ModuleDict({"polarization MAE": MeanMetric(), "refused": MeanMetric()})

    def update(self, t_ms: Tensor, timeline: Mapping[str, Tensor], labels: Labels) -> None:
        """Add one clip."""
        for task in self.eot:
            self._update_eot(task, t_ms, timeline, labels)
        every_ms = np.arange(math.ceil(labels.duration_ms))
        for name in {"polarization", "interacting"} & timeline.keys() & self.constants.keys():
            truth = torch.from_numpy(labels.at(name, every_ms)).to(t_ms.device)
            if truth.isnan().any():
                continue
            values = held(t_ms, timeline[name], len(truth), self.constants[name])
            if name == "polarization":
                self.means["polarization MAE"].update((values - truth).abs().mean())  # type: ignore[operator]
            else:
                self.detection.update(values > 0.5, truth > 0.5)
        if "familiar" in timeline and labels.strength > 0:
            refused = (timeline["familiar"][1:] <= FAMILIAR_ABOVE).any()  # no user sees the first chunk
            self.means["refused"].update(refused.float())  # type: ignore[operator]

    def _update_eot(self, task: str, t_ms: Tensor, timeline: Mapping[str, Tensor], labels: Labels) -> None:
        column = EOT_COLUMNS[task]
        truth = float(getattr(labels, column))
        if column not in timeline or not truth > 0 or not labels.scored_ms:
            return
        self.eot[task].update(t_ms, timeline[column], truth, labels.scored_ms, labels.strength)  # type: ignore[operator]
        scored = t_ms < labels.scored_ms
        if BOUNDS[task].format("low") in timeline and scored.any():
            origin = t_ms if task == "convergence" else 0  # its interval is that of the time remaining
            rows = [timeline[name] for name in (column, *map(BOUNDS[task].format, ("low", "high")))]
            rows.append(torch.full_like(t_ms, truth))
            self.coverage[task].update(*((values - origin)[scored] for values in rows))  # type: ignore[operator]

    def details(self) -> dict[str, dict[str, Any]]:
        """Return every metric's full result. A metric that nothing was added to gives NaN."""
        with warnings.catch_warnings(action="ignore"):  # torchmetrics warns of just that
            return {
                "eot": {task: metric.compute() for task, metric in self.eot.items()},  # type: ignore[operator]
                "coverage": {task: metric.compute() for task, metric in self.coverage.items()},  # type: ignore[operator]
                "detection": self.detection.compute(),
                "means": {name: metric.compute() for name, metric in self.means.items()},  # type: ignore[operator]
            }

    def scores(self) -> dict[str, float]:
        """Return the headline figures. `error` is the mean of the EOTs and the detection error."""
        details = self.details()
        found = {f"{task} EOT": result["overall"] for task, result in details["eot"].items()}
        errors = [*found.values(), 1 - details["detection"]["balanced accuracy"]]
        found |= {f"{task} coverage": result["coverage"] for task, result in details["coverage"].items()}
        found |= details["means"]
        if errors[-1].isfinite():
            found |= details["detection"]
        error = torch.stack(errors).nanmean()
        found["error"] = error if error.isfinite() else found["polarization MAE"]
        return {name: float(value) for name, value in found.items() if name == "error" or value.isfinite()}
