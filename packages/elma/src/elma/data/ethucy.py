"""ETH and UCY: pedestrians seen from above (Pellegrini et al., 2009; Lerner et al., 2007)."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from elma.data.clips import ClipData
from elma.data.limits import LARGEST, check_size
from elma.data.scene import Scene
from elma.schema import Protocol
from trainkit.data import Split
from trainkit.errors import UserError
from trainkit.spreadsheet import numbers, read_text, require

PROTOCOL = Protocol("ground", "m", rate_hz=2.5, frame_step=10, past_steps=8, future_steps=12, groups=())
COLUMNS = ["frame", "agent", "x", "y"]
MOST_MB = 20
# Bounds on the step that a tenth of the steps exceed. People cover about 0.5 m.
BRISK_STEP_M = (0.1, 4.0)
# A spreadsheet's errors start with # too, and stand for cells.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,6}[!?]).*")


class ethucy(ClipData):
    """One of the five leave-one-out folds of ETH and UCY.

    Args:
        root: The folder that holds the folds.
        fold: The scene that is left out for testing.
        batch_size: Windows in a batch.
        eval_windows: Validate and test on an even sample of about this many agent-windows.
    """

    name = "ethucy"
    protocol = PROTOCOL
    how_to_get = (
        "Get it with `git clone --depth 1 https://github.com/StanfordASL/Trajectron-plus-plus && "
        "mkdir -p data/ethucy && cp -r Trajectron-plus-plus/experiments/pedestrians/raw/* data/ethucy`."
    )

    def __init__(
        self,
        root: str = "data/ethucy",
        fold: Literal["eth", "hotel", "univ", "zara1", "zara2"] = "eth",
        batch_size: int = 32,
        eval_windows: int | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()

    def scene_names(self, split: Split) -> list[str]:
        return self.names_in(f"{self.hparams['fold']}/{split}", ".txt")

    def sources(self, split: Split) -> list[str]:
        # The other folds train on the first part of a test scene, and validate on the rest.
        return [
            source + part
            for source in super().sources(split)
            for part in ([""] if source.endswith(("_train", "_val")) else ["_train", "_val"])
        ]

    def files(self, clip: str, split: Split) -> list[Path]:
        return [self.find(f"{clip}.txt", [f"{self.hparams['fold']}/{split}"])]

    def parse(self, clip: str, files: list[Path]) -> Scene:
        table, step = read_points(files[0])
        return replace(Scene.from_table(clip, table, PROTOCOL), note=f"Frame step {step}")


def read_points(path: Path) -> tuple[pd.DataFrame, int]:
    """Return rows of frame, id, x and y, renumbered to the protocol's frame step, and the file's step."""
    cells = _cells(path)
    table = numbers(path, cells)
    for column in COLUMNS:
        require(path, cells[column], table[column].abs() < LARGEST, f"a number below {LARGEST:,.0f}")
    for column in ("frame", "agent"):
        require(
            path, cells[column], table[column] % 1 == 0, f"a whole number, in rows of {', '.join(COLUMNS)}"
        )
    moves = table.sort_values("frame").groupby("agent").diff().query("frame > 0")
    if moves.empty:
        raise UserError(f"{path} shows nobody in two frames. It needs rows of {', '.join(COLUMNS)}.")
    step = int(moves["frame"].mode()[0])
    require(path, cells["frame"], moves["frame"] % step == 0, f"a multiple of {step} after the agent's last")
    brisk = np.hypot(moves["x"], moves["y"])[moves["frame"] == step].quantile(0.9)
    if not BRISK_STEP_M[0] <= brisk <= BRISK_STEP_M[1]:
        raise UserError(
            f"In {path}, brisk walkers cover {brisk:.3g} a step, so it is not in metres at 2.5 Hz. "
            "Use `--data tracks` for other units and rates."
        )
    # Rounding up never shows a model a neighbour's position before its time.
    frame = np.ceil(table["frame"] / step) * PROTOCOL.frame_step
    return table.assign(frame=frame, agent=table["agent"].astype(int).astype(str), width=0, height=0), step


def _cells(path: Path) -> pd.DataFrame:
    """Split the lines, indexed by their numbers. Comments, and a title or header above them, are skipped."""
    check_size(path, MOST_MB)
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(read_text(path).replace('"', "").split("\n"), start=1):
        # Where other separators part the cells, a comma within one is a decimal mark.
        cells = [cell.strip(",") for cell in re.findall(r"[^\s;|]+", _COMMENT.sub("", line))]
        if len(cells) < len(COLUMNS):
            cells = ",".join(cells).split(",")
        cells = [cell for cell in cells if cell]
        if not rows and {"x", "y"} <= set(names := [cell.lower() for cell in cells]):
            if names[2:] != ["x", "y"] or re.search("id|agent|ped|track", names[0].replace("frame_id", "")):
                raise UserError(f"{path}, line {number}: put the columns in the order {', '.join(COLUMNS)}.")
        elif cells and (rows or sum(cell[0] in "+-.0123456789" for cell in cells) > len(cells) / 2):
            if len(cells) != len(COLUMNS):
                raise UserError(
                    f"{path}, line {number}: the row has {len(cells)} cells, not {', '.join(COLUMNS)}. "
                    "Correct or remove the line."
                )
            rows[number] = cells
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=COLUMNS, dtype=str)
