"""What `validate`, `test` and `predict` print and write."""

from pathlib import Path

import pandas as pd
import torch.distributed
from lightning.pytorch import Trainer
from rich import box
from rich.console import Console
from rich.table import Table

from trainkit.files import atomic_path
from trainkit.spreadsheet import NUMBER
from trainkit.task import Task

MOST_COLUMNS = 5
FORMULA_START = r"[=+\-@\t\r]"


def print_scores(scores: pd.DataFrame) -> None:
    """Print a table with one row per predictor, or one column each if the metrics are many."""
    if len(scores.columns) > MOST_COLUMNS:
        scores = scores.T
    table = Table("", box=box.SIMPLE_HEAD)
    for name in scores.columns:
        table.add_column(name, justify="right")
    for label, row in scores.iterrows():
        table.add_row(str(label), *("–" if pd.isna(value) else f"{value:.3f}" for value in row))
    # A narrow terminal should wrap the table rather than cut its figures short.
    Console(markup=False, width=1000).print(table)


def report_scores(model: Task, summary: str, folder: Path) -> None:
    """Print the scores and save them, with their protocol and the model's figure, in the run's folder."""
    scores = model.latest_scores
    table = pd.DataFrame(list(scores.values()), index=pd.Index(scores, name="predictor"))
    print_scores(table)
    print(summary)
    write_csv(table.reset_index(), folder / "results.csv")
    with atomic_path(folder / "protocol.txt") as partial:
        partial.write_text(summary + "\n", encoding="utf-8")
    print(f"Scores: {folder / 'results.csv'}")
    if (figure := model.figure()) is not None:
        with atomic_path(folder / "plot.png") as partial:
            figure.savefig(partial, dpi=130)
        print(f"Plot: {folder / 'plot.png'}")


def write_predictions(trainer: Trainer, tables: list[pd.DataFrame], path: Path) -> None:
    """Join every process's tables into one CSV file."""
    shares = [tables] * trainer.world_size
    if trainer.world_size > 1:
        torch.distributed.all_gather_object(shares, tables)
    if trainer.is_global_zero:
        write_csv(pd.concat([table for share in shares for table in share]), path)
        print(f"Predictions: {path}")


def write_csv(table: pd.DataFrame, path: Path, overwrite: bool = False) -> None:
    """Write a table atomically. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.copy(deep=False)
    for name, cells in table.select_dtypes(exclude=["number", "bool"]).items():
        table[name] = _as_text(cells)
    with atomic_path(path, overwrite) as partial:
        table.to_csv(partial, index=False, header=_as_text(table.columns.to_series()).tolist())


def _as_text(cells: pd.Series) -> pd.Series:
    text = cells.astype("string")
    formula = text.str.match(FORMULA_START, na=False) & ~text.str.fullmatch(NUMBER, na=False)
    return text.mask(formula, "'" + text)
