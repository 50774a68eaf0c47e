"""The base of data sets that a user downloads: annotation files for each clip, and a list for each split."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

import pandas as pd
from tqdm.auto import tqdm

from elma.data.cache import cached_scene
from elma.data.module import SceneData
from elma.data.scene import Scene
from trainkit.data import Split
from trainkit.errors import UserError
from trainkit.spreadsheet import read_text


class ClipData(SceneData):
    """Clips below the folder `root`, which is a subclass's argument, parsed once and cached.

    Attributes:
        how_to_get: What a user without the data should do.
    """

    how_to_get: ClassVar[str]

    @abstractmethod
    def split_list(self, split: Split) -> Path:
        """Find the file that lists a split's clips."""

    @abstractmethod
    def files(self, clip: str) -> list[Path]:
        """Find a clip's annotation files."""

    @abstractmethod
    def parse(self, files: list[Path]) -> pd.DataFrame:
        """Turn those files into the table that `Scene.from_table` takes."""

    def find(self, name: str, folders: Sequence[str]) -> Path:
        """Return the file `name` from the first of the root's `folders` that has it."""
        root = Path(self.hparams["root"]).expanduser()
        for folder in folders:
            if (path := root / folder / name).is_file():
                return path
        raise UserError(
            f"{self.name.upper()} is missing or incomplete: there is no {root / folders[0] / name}.\n"
            f"{self.how_to_get}\nIf you have it elsewhere, pass --data.root FOLDER."
        )

    def scene_names(self, split: Split) -> list[str]:
        return list(dict.fromkeys(read_text(self.split_list(split)).split()))

    def read(self, split: Split) -> list[Scene]:
        clips = {clip: self.files(clip) for clip in self.scene_names(split)}
        progress = tqdm(clips.items(), f"Reading {self.name} {split}", unit="clip", delay=1, leave=False)
        return [cached_scene(clip, files, partial(self._scene, clip, files)) for clip, files in progress]

    def _scene(self, clip: str, files: list[Path]) -> Scene:
        return Scene.from_table(clip, self.parse(files), self.protocol)
