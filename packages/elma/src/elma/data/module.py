"""The base of every forecasting data set."""

import math
from abc import abstractmethod
from itertools import groupby

from torch.utils.data import DataLoader

from elma.batch import Batch
from elma.data.scene import Scene, measure
from elma.data.windows import Cut, Window, Windows, collate, find_cuts
from elma.schema import Protocol, Schema
from trainkit.data import DataModule, Split
from trainkit.errors import UserError

# Validation follows every epoch, and neighbouring windows are nearly the same.
VAL_AGENT_WINDOWS = 2000


class SceneData(DataModule):
    """Windows of scenes. An adapter names its protocol and its scenes, and reads them.

    Attributes:
        name: The prefix of its sources.
        protocol: How it is measured and cut.
    """

    name: str
    protocol: Protocol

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
            self._schema = measure(self.scenes("train"), self.protocol)
        return self._schema

    def adopt(self, schema: Schema) -> None:
        """Encode all windows for a model that was built for `schema`."""
        if schema.protocol != self.protocol:
            raise UserError(
                f"The model was trained on other data ({_explain(schema.protocol)}) than {self.name} "
                f"({_explain(self.protocol)}). Leave out --data, or train a model with `elma fit --data "
                f"{self.name}`."
            )
        self._schema = schema

    def dataset(self, split: Split) -> Windows:
        cuts = find_cuts(self.scenes(split), self.protocol)
        if split == "val":
            cuts = cuts[:: math.ceil(_scored(cuts) / VAL_AGENT_WINDOWS)]
        return Windows(self.scenes(split), cuts, self.schema)

    def collate(self, items: list[Window]) -> Batch:
        return collate(items, self.protocol.past_steps)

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
        return self.loader(Windows(scenes, chosen, self.schema), shuffle=False)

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
        return text


def _scored(cuts: list[Cut]) -> int:
    return sum(cut.scored for cut in cuts)


def _explain(protocol: Protocol) -> str:
    return f"{protocol}; actions: {', '.join(protocol.groups) or 'none'}"
