"""The base of every forecasting data set."""

import math
from abc import abstractmethod
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

import numpy as np
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.data import DataLoader

from elma.batch import Batch
from elma.data.scene import Scene, measure
from elma.data.windows import Cut, Window, Windows, collate, find_cuts
from elma.schema import Protocol, Schema
from trainkit.data import DataModule, Split
from trainkit.errors import UserError

# Validation follows every epoch, and neighbouring windows are nearly the same.
VAL_AGENT_WINDOWS = 2000
MOST_NAMED = 8


class SceneData(DataModule):
    """Windows of scenes. An adapter names its protocol and its scenes, and reads them.

    An adapter may take `eval_windows`, the number of agent-windows in an even sample to validate and test on.

    Attributes:
        name: The prefix of its sources.
        protocol: How it is measured and cut.
        classes: Its (group, action) pairs, if they are fixed and not taken from the training split.
    """

    name: str
    protocol: Protocol
    classes: tuple[tuple[str, str], ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self._scenes: dict[Split, list[Scene]] = {}
        self._schema: Schema | None = None

    @abstractmethod
    def scene_names(self, split: Split) -> list[str]:
        """Name the scenes of a split without reading them."""

    @abstractmethod
    def read(self, split: Split) -> list[Scene]:
        """Read the scenes of a split."""

    def with_features(self, scenes: list[Scene], backbone: str) -> list[Scene]:
        """Give scenes the visual features that `elma features` has stored for them."""
        raise UserError(f"{self.name} has no frames, so it cannot serve the features of {backbone}.")

    def scenes(self, split: Split) -> list[Scene]:
        """Return the scenes of a split, which are read when first needed."""
        if split not in self._scenes:
            scenes = self.read(split)
            if not find_cuts(scenes, self.protocol):
                raise UserError(
                    f"No agent in the {split} split of {self.name} is seen for a whole window "
                    f"({self.protocol}). Check that the annotation files are complete."
                )
            self._scenes[split] = scenes
        return self._scenes[split]

    @property
    def schema(self) -> Schema:
        """The vocabulary and scales: those of the training split, unless a model has brought its own."""
        if self._schema is None:
            scenes, backbone = self.scenes("train"), self.hparams.get("features") or ""
            scenes = self.with_features(scenes, backbone) if backbone else scenes
            self._schema = replace(measure(scenes, self.protocol, self.classes), backbone=backbone)
        return self._schema

    def adopt(self, schema: Schema) -> None:
        """Encode all windows for a model that was built for `schema`, with the cues that it names."""
        cues = self.protocol.cues
        if replace(schema.protocol, cues=cues) != self.protocol or set(schema.protocol.cues) - set(cues):
            raise UserError(
                f"The model was trained on other data ({_explain(schema.protocol)}) than {self.name} "
                f"({_explain(self.protocol)}). Leave out --data, or train a model with `elma fit --data "
                f"{self.name}`."
            )
        if (self.hparams.get("features") or schema.backbone) != schema.backbone:
            raise UserError(
                f"The model observes {schema.backbone or 'action labels'}, not {self.hparams['features']}. "
                "Leave out --data.features, or train a model with it."
            )
        self._schema = schema

    def dataset(self, split: Split) -> Windows:
        cuts = find_cuts(self.scenes(split), self.protocol)
        wanted = self.hparams.get("eval_windows")
        if wanted is not None and wanted < 1:
            raise UserError(f"data.eval_windows is {wanted}. It must be at least 1.")
        if wanted and split != "train":
            count = min(math.ceil(len(cuts) * wanted / _scored(cuts)), len(cuts))
            cuts = [cuts[(2 * index + 1) * len(cuts) // (2 * count)] for index in range(count)]
        elif split == "val":
            cuts = cuts[:: math.ceil(_scored(cuts) / VAL_AGENT_WINDOWS)]
        return self._windows(self.scenes(split), cuts)

    def _windows(self, scenes: list[Scene], cuts: list[Cut]) -> Windows:
        schema = self.schema
        if schema.protocol.cues != self.protocol.cues:
            named = np.array([self.protocol.cues.index(cue) for cue in schema.protocol.cues], int)
            scenes = [replace(scene, cues=scene.cues[:, named]) for scene in scenes]
        if schema.backbone:
            scenes = self.with_features(scenes, schema.backbone)
        return Windows(scenes, cuts, schema)

    def collate(self, items: list[Window]) -> Batch:
        return collate(items, self.protocol.past_steps)

    def train_dataloader(self) -> DataLoader:
        rank_zero_only(print)(self.summary("train"))
        return super().train_dataloader()

    def predict_dataloader(self) -> DataLoader:
        """Batch test windows whose futures do not overlap. All of them would fill gigabytes of CSV."""
        scenes, horizon = self.scenes("test"), self.protocol.future_steps * self.protocol.frame_step
        chosen = []
        for _, cuts in groupby(find_cuts(scenes, self.protocol), key=lambda cut: cut.scene):
            free_from = -math.inf
            for cut in cuts:
                if cut.frame >= free_from:
                    chosen.append(cut)
                    free_from = cut.frame + horizon
        return self.loader(self._windows(scenes, chosen), shuffle=False)

    def sources(self, split: Split) -> list[str]:
        return [f"{self.name}/{scene}" for scene in self.scene_names(split)]

    def summary(self, split: Split) -> str:
        windows = self.dataset(split)
        scored, total = _scored(windows.cuts), _scored(find_cuts(windows.scenes, self.protocol))
        count = f"{total:,}" if scored == total else f"an even sample of {scored:,} of {total:,}"
        text = (
            f"{self.name} {split}: {count} agent-windows in {len(windows.scenes):,} scenes; {self.protocol}."
        )
        if unknown := windows.unknown_labels():
            text += f"\n{unknown:,} labels name actions that the training data lacks; mAP leaves those out."
        if gaps := sum(scene.gaps(self.protocol.frame_step) for scene in windows.scenes):
            text += f"\nGaps in tracks: {gaps:,}. An agent is not scored across one."
        noted = defaultdict(list)
        for scene in windows.scenes:
            noted[scene.note].append(scene.name)
        for note, names in noted.items():
            if note:
                more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
                text += f"\n{note} in {', '.join(names[:MOST_NAMED])}{more}."
        return text


def _scored(cuts: list[Cut]) -> int:
    return sum(cut.scored for cut in cuts)


def _explain(protocol: Protocol) -> str:
    return f"{protocol}; actions: {', '.join(protocol.groups) or 'none'}"
