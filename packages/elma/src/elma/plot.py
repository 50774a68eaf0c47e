"""Pictures of forecasts, in the manner of the paper's Figs. 4 and 5."""

import textwrap
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from elma.batch import Batch, Forecast
from elma.paths_plot import SAMPLES_LABEL, draw_past, draw_samples
from elma.schema import Schema
from elma.table import name_actions, origins

ROWS, COLUMNS = 2, 3
# In an image, people move almost only sideways, and at true scale their paths would hide each other.
CAMERA_STRETCH = 4


@dataclass
class Example:
    """One agent's window.

    Attributes:
        title: Which scene, frame and agent it shows.
        past: (T, 2) observed path.
        truth: (T, 2) true future.
        samples: (S, T, 2) forecast futures.
        weights: (S,) their probabilities.
        nearest: The sample with the least mean error.
        others: The observed paths of the other agents.
        caption: The actions at the last step, true and forecast.
    """

    title: str
    past: np.ndarray
    truth: np.ndarray
    samples: np.ndarray
    weights: np.ndarray
    nearest: int
    others: list[np.ndarray]
    caption: str


class Gallery:
    """Examples from evenly spaced batches of an evaluation, taken without regard to how good they are."""

    def __init__(self, schema: Schema, batches: int) -> None:
        self.schema = schema
        self.examples: list[Example] = []
        self._wanted = {batches * panel // (ROWS * COLUMNS) for panel in range(ROWS * COLUMNS)}

    def offer(self, batch: Batch, forecast: Forecast, batch_index: int) -> None:
        """From a wanted batch, keep the middle one of the scored agents with the most labels."""
        if batch_index not in self._wanted:
            return
        past, future = batch.past, batch.future
        labels = batch.scored * (1 + past.labelled[:, -1].sum(1))
        agent = int((labels == labels.max()).nonzero().median())
        samples, origin = forecast.positions[agent], origins(batch)[agent]
        nearest = int((samples - future.positions[agent]).norm(dim=-1).mean(1).argmin())
        neighbours = (past.window == past.window[agent]).nonzero().flatten().tolist()
        ends = {"truth": future.actions[agent, -1], "nearest": forecast.actions[agent, nearest, -1]}
        lines = [self._describe(name, end, future.labelled[agent, -1]) for name, end in ends.items()]
        self.examples.append(
            Example(
                title=f"{batch.scene[agent]}, frame {batch.frame[agent]}, agent {batch.agent[agent]}",
                past=origin + _array(past.positions[agent]),
                truth=origin + _array(future.positions[agent]),
                samples=origin + _array(samples),
                weights=_array(forecast.weights[agent]),
                nearest=nearest,
                others=[
                    origin + _array(past.positions[i, past.present[i]]) for i in neighbours if i != agent
                ],
                caption="\n".join(filter(None, lines)),
            )
        )

    def draw(self, model: str) -> Figure:
        """Draw the examples, one to a panel."""
        figure = Figure(figsize=(13, 8.5), layout="constrained")
        for panel, example in enumerate(self.examples, start=1):
            columns = min(COLUMNS, len(self.examples))
            self._draw_example(figure.add_subplot(-(-len(self.examples) // columns), columns, panel), example)
        figure.suptitle(f"{model}: {self.schema.protocol}", parse_math=False)
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
        return figure

    def _describe(self, name: str, actions: Tensor, labelled: Tensor) -> str:
        names = [str(action) for action in name_actions(actions, labelled, self.schema).values()]
        text = ", ".join(action for action in names if action not in ("", "none of the above"))
        return text and textwrap.shorten(f"{name} ends with: {text}", 70, placeholder=" …")

    def _draw_example(self, axes: Axes, example: Example) -> None:
        def onward(path: np.ndarray) -> np.ndarray:
            return np.concatenate([example.past[-1:], path]).T

        axes.plot([], [], color="tab:blue", lw=1.2, label=SAMPLES_LABEL)
        draw_samples(axes, example.past[-1], example.samples, example.weights, "tab:blue")
        axes.plot(*onward(example.samples[example.nearest]), color="cyan", lw=3, label="nearest sample")
        axes.plot(*onward(example.truth), ".--", color="tab:red", label="truth")
        draw_past(axes, example.past, "black", lw=2, label="observed")
        # The view fits this agent alone: distant neighbours must not shrink it.
        box, camera = axes.dataLim.frozen(), self.schema.protocol.view == "camera"
        stretch = CAMERA_STRETCH if camera else 1
        width = max(box.width, stretch * box.height, self.schema.step_length)
        middle, reach = box.get_points().mean(0), 0.55 * np.array([width, width / stretch])
        (left, bottom), (right, top) = middle - reach, middle + reach
        axes.plot([], [], "o-", color="0.7", label="others, observed")
        for path in example.others:
            draw_past(axes, path, "0.7", zorder=1)
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect=stretch)
        if camera:
            axes.invert_yaxis()
        # Names come from the user's files, and matplotlib would read $…$ in them as mathematics.
        axes.set_title(example.title, fontsize=10, parse_math=False)
        axes.set_xlabel(example.caption, fontsize=9, parse_math=False)
        unit = self.schema.protocol.unit
        axes.set_ylabel(f"{unit}, stretched {stretch}×" if camera else unit, parse_math=False)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()
