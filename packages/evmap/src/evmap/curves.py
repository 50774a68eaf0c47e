"""The tables behind the paper's figures, which `evmap test` writes beside its scores."""

from pathlib import Path
from typing import Any

import pandas as pd
from lightning.pytorch import Callback, Trainer

from evmap.metrics.eot import CURVE_POINTS
from trainkit.results import write_csv, write_predictions


class WriteCurves(Callback):
    """Write every timeline with its truth, EOT by strength, and the error ratio over t / T_c."""

    def on_test_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.timelines: list[pd.DataFrame] = []

    def on_test_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, *_: Any, **__: Any) -> None:
        self.timelines.append(outputs)

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        folder = Path(str(trainer.log_dir))
        write_predictions(trainer, self.timelines, folder / "predictions.csv")
        errors, ratios = [], []
        for task, results in pl_module.eot_curves().items():
            for predictor, result in results.items():
                for level, strength in enumerate(pl_module.facts["trivial"]["levels"]):
                    row = {"predictor": predictor, "task": task, "strength": strength}
                    errors.append(row | {"eot": float(result["by_strength"].reshape(-1)[level])})
                    for point, ratio in enumerate(result["ratio"][level].tolist()):
                        ratios.append(row | {"t_over_tc": point / CURVE_POINTS, "ratio": ratio})
        if errors and trainer.is_global_zero:
            write_csv(pd.DataFrame(errors).dropna(), folder / "eot_by_strength.csv")
            write_csv(pd.DataFrame(ratios).dropna(), folder / "error_ratios.csv")
