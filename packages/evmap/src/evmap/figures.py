"""The figures of a validation or test."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

Results = Mapping[str, Mapping[str, Tensor]]

GATES = {"short_gate": "σ_S, short-term", "long_gate": "σ_L, long-term"}


def score_figure(
    curves: Mapping[str, Results], strengths: Sequence[float], change: pd.DataFrame | None
) -> Figure | None:
    """Draw the paper's Figures 11 and 12 for each task, and its Figure 13 for one change of interaction.

    Args:
        curves: What `ErrorOverTime` computed, by task and then by predictor, the model first.
        strengths: The strengths that it sorted sequences into.
        change: The timeline, with a column `true_interacting`, of a sequence whose interaction changes.
    """
    rows = len(curves) + (change is not None)
    if not rows:
        return None
    figure = Figure(figsize=(11, 3.4 * rows), layout="constrained")
    axes = figure.subplots(rows, 2, squeeze=False)
    for (left, right), (task, results) in zip(axes, curves.items(), strict=False):
        _draw_task(left, right, task, results, strengths)
    if change is not None:
        _draw_change(axes[-1, 0], axes[-1, 1], change)
    for panel in axes.flat:
        panel.grid(alpha=0.25)
        if panel.has_data():
            panel.legend(fontsize="small")
    return figure


def _draw_task(left: Axes, right: Axes, task: str, results: Results, strengths: Sequence[float]) -> None:
    for name, result in results.items():
        left.plot(strengths, result["by_strength"].cpu(), "o-", label=f"{name}: {result['overall']:.3f}")
    left.set(title=f"EOT of {task}", xlabel="true strength (degrees a tick)", ylabel="EOT", ylim=(0, None))

    model, result = next(iter(results.items()))
    ratios = result["ratio"].cpu().numpy()
    right.axhspan(0.95, 1.05, color="0.9")
    for level in sorted({0, len(strengths) // 2, len(strengths) - 1}):
        times = np.arange(ratios.shape[1]) / ratios.shape[1]
        right.plot(times, ratios[level], label=f"strength {strengths[level]:.3g}")
    right.set(title=f"{model}'s mean error ratio for {task}", xlabel="t / T_c", ylabel="predicted / true")


def _draw_change(left: Axes, right: Axes, change: pd.DataFrame) -> None:
    on = change["true_interacting"] > 0.5
    for panel in (left, right):
        band = panel.get_xaxis_transform()
        panel.fill_between(
            change["t_ms"], 0, 1, on, step="post", color="0.9", transform=band, label="interaction on"
        )
    left.step(change["t_ms"], change["interacting"], where="post", label="predicted")
    left.set(title="Change detection", xlabel="time (ms)", ylabel="probability of interaction")
    for column in change.filter(like="_gate"):
        right.plot(change["t_ms"], change[column], label=GATES.get(column, column.replace("_", " ")))
    right.set(title="Update gates", xlabel="time (ms)", ylabel="mean gate")
