"""The base of data sets whose agents are boxes in frames, and the cache of their visual features."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from elma.data.cache import read_arrays, stamp_of
from elma.data.clips import ClipData
from elma.data.scene import Scene
from trainkit.errors import UserError
from trainkit.files import atomic_path, cache_folder

# Raise this whenever the stored arrays, or the way that a box is shown to a backbone, change.
FORMAT = 1


class FilmedData(ClipData):
    """Clips that have frames. A subclass takes `features`, the name of a backbone.

    Attributes:
        frame_folders: Where below the root the frames usually are.
        how_to_get_frames: What a user without them should do.
    """

    frame_folders: ClassVar[tuple[str, ...]]
    how_to_get_frames: ClassVar[str]

    def boxes(self, scene: Scene) -> np.ndarray:
        """Return the (R, 4) left, top, right and bottom of a scene's boxes, in the pixels of its frames."""
        corner = scene.positions - scene.sizes * [0.5, 1 if self.protocol.anchor == "bottom" else 0.5]
        return np.hstack([corner, corner + scene.sizes])

    def footage(self, clip: str, folder: Path | None = None) -> Path:
        """Find a clip's folder of images or its video, in `folder` or else in the usual places."""
        folders = [folder] if folder else [self.root / name for name in self.frame_folders]
        for place in folders:
            for path in (place / clip / "images", place / clip, place / f"{clip}.mp4"):
                if path.exists():
                    return path
        raise UserError(
            f"{folders[0]} has neither a folder {clip} of images nor a video {clip}.mp4.\n"
            f"{self.how_to_get_frames}\nIf you have the frames elsewhere, pass --frames FOLDER."
        )

    def store_features(
        self, scene: Scene, backbone: str, footage: Path, extract: Callable[[], np.ndarray]
    ) -> bool:
        """Store what `extract` returns, and say so, unless that was done for these boxes and this footage."""
        path = self._entry(scene, backbone)
        stamp = _digest(json.dumps(stamp_of(sorted(footage.iterdir()) if footage.is_dir() else [footage])))
        if read_arrays(path).get("stamp") == stamp:
            return False
        features = extract()
        with atomic_path(path, overwrite=True) as temporary, temporary.open("wb") as out:
            np.savez(out, stamp=stamp, features=features)
        return True

    def with_features(self, scenes: list[Scene], backbone: str) -> list[Scene]:
        found = []
        for scene in scenes:
            if (features := read_arrays(self._entry(scene, backbone)).get("features")) is None:
                raise UserError(
                    f"There are no {backbone} features for the present boxes of {scene.name}. Make them with "
                    f"`elma features --data {self.name} --data.root {self.root} --backbone {backbone}`."
                )
            found.append(replace(scene, features=features))
        return found

    def _entry(self, scene: Scene, backbone: str) -> Path:
        settings = {
            "format": FORMAT,
            "data": self.name,
            "root": str(self.root.resolve()),
            "backbone": backbone,
        }
        content = _digest(scene.name + scene.frame.tobytes().hex() + self.boxes(scene).tobytes().hex())
        return cache_folder("elma-features", settings) / f"{content}.npz"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
