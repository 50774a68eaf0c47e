"""Visual features: what a pretrained image backbone sees in each agent's box."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from timm.data import resolve_model_data_config

from elma.footage import read_frames
from trainkit.errors import UserError

CROPS_PER_BATCH = 32
# Some boxes hang over the edge. If many lie mostly beyond it, the frames have been scaled down.
MOST_OUTSIDE = 0.1


class Backbone:
    """A timm model without its classifier, on the GPU if there is one.

    Args:
        name: Its name in timm. The weights are downloaded when first needed.
    """

    def __init__(self, name: str) -> None:
        self.name, self.device = name, "cuda" if torch.cuda.is_available() else "cpu"
        try:
            network = timm.create_model(name, pretrained=True, num_classes=0)
        except Exception as error:  # timm and the hub raise a different type for each cause
            raise UserError(
                f"The backbone {name!r} cannot be loaded ({' '.join(str(error).split())}). Give a pretrained "
                "timm model, such as resnet18.a1_in1k, and check that huggingface.co can be reached."
            ) from None
        self.network = network.eval().to(self.device)
        config = resolve_model_data_config(network)
        _, height, width = config["input_size"]
        self.size = (width, height)
        self.mean, self.std = (torch.tensor(config[key], device=self.device) for key in ("mean", "std"))

    def describe(self, footage: Path, frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Return (R, V) half-precision features for (R, 4) boxes, whose (R,) frame numbers ascend."""
        crops, parts = self._crops(footage, frame, boxes), []
        while batch := list(islice(crops, CROPS_PER_BATCH)):
            parts.append(self._features(batch))
        # A clip without boxes still needs the width.
        return np.concatenate(parts or [self._features([Image.new("RGB", self.size)])[:0]])

    @torch.inference_mode()
    def _features(self, crops: list[Image.Image]) -> np.ndarray:
        pixels = torch.from_numpy(np.stack([np.asarray(crop) for crop in crops])).to(self.device)
        features = self.network(((pixels / 255 - self.mean) / self.std).permute(0, 3, 1, 2)).half()
        if not features.isfinite().all():
            raise UserError(
                f"The features of {self.name} do not fit half precision. Choose another backbone."
            )
        return features.cpu().numpy()

    def _crops(self, footage: Path, frame: np.ndarray, boxes: np.ndarray) -> Iterator[Image.Image]:
        """Stretch the part of each box that lies in its frame to the network's input."""
        numbers, starts = np.unique(frame, return_index=True)
        images, outside = read_frames(footage, numbers.tolist()), 0
        for image, corners in zip(images, np.split(boxes, starts)[1:], strict=True):
            size = np.array(image.size)
            outside += ((corners[:, :2] + corners[:, 2:]) / 2 > size).any(1).sum()
            if outside > MOST_OUTSIDE * len(boxes):
                raise UserError(
                    f"Many boxes lie outside the {image.width}×{image.height} frames of {footage}. "
                    "Use frames of the size that was annotated."
                )
            near = corners[:, :2].clip(0, size - 1)
            for left, top, right, bottom in np.hstack([near, corners[:, 2:].clip(near + 1, size)]).tolist():
                yield image.resize(self.size, Image.Resampling.BICUBIC, box=(left, top, right, bottom))
