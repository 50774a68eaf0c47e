"""The base of data sets that a user downloads: a few annotation files for each clip."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from elma.data.cache import cached_scene
from elma.data.limits import check_size
from elma.data.module import SceneData
from elma.data.progress import progress
from elma.data.scene import Scene
from trainkit.data import Split
from trainkit.errors import UserError
from trainkit.spreadsheet import read_text

LIST_MB = 1


class ClipData(SceneData):
    """Clips below the folder `root`, which is a subclass's argument, parsed once and cached.

    Attributes:
        how_to_get: What a user without the data should do.
    """

    how_to_get: ClassVar[str]

    @abstractmethod
    def files(self, clip: str, split: Split) -> list[Path]:
        """Find a clip's annotation files."""

    @abstractmethod
    def parse(self, clip: str, files: list[Path]) -> Scene:
        """Read those files."""

    @property
    def root(self) -> Path:
        """The data set's folder."""
        return Path(self.hparams["root"]).expanduser()

    def find_all(self, name: str, folders: Sequence[str]) -> list[Path]:
        """Return the files `name` in the root's `folders`, if there are any."""
        return [path for folder in folders if (path := self.root / folder / name).is_file()]

    def find(self, name: str, folders: Sequence[str]) -> Path:
        """Return the file `name` from the first of the root's `folders` that has it."""
        if found := self.find_all(name, folders):
            return found[0]
        raise self._missing(self.root / folders[0] / name)

    def names_in(self, folder: str, suffix: str) -> list[str]:
        """Name the clips of a folder. Hidden files, which macOS adds to archives, are not clips."""
        paths = (self.root / folder).glob(f"[!.]*{suffix}")
        if names := sorted(path.name.removesuffix(suffix) for path in paths):
            return names
        raise self._missing(self.root / folder / f"*{suffix}")

    def names_listed(self, name: str, folders: Sequence[str]) -> list[str]:
        """Name the clips that a text file lists."""
        check_size(path := self.find(name, folders), LIST_MB)
        text = re.sub(r"#.*", "", read_text(path))
        if not (names := re.findall(r"[^\s,;\"']+", text)):
            raise UserError(f"{path} lists no clips. Restore it, or write a clip's name on each line.")
        return list(dict.fromkeys(names))

    def read(self, split: Split) -> list[Scene]:
        clips = {clip: self.files(clip, split) for clip in self.scene_names(split)}
        shown = progress(clips.items(), f"Reading {self.name} {split}", "clip")
        return [cached_scene(clip, files, partial(self.parse, clip, files)) for clip, files in shown]

    def _missing(self, path: Path) -> UserError:
        return UserError(
            f"{self.name.upper()} is missing or incomplete: there is no {path}.\n"
            f"{self.how_to_get}\nIf you have it elsewhere, pass --data.root FOLDER."
        )
