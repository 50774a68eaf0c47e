"""Brings frames of any usual type to the grey levels, 0 to 255, that the sensor sees."""

import numpy as np

from eventsynth.checks import number
from eventsynth.errors import EventError
from eventsynth.events import checked_size

_MAX_LOG_INTENSITY = 255


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse what is not a stack of grey, RGB or RGBA frames."""
    if len(shape) != 3 and not (len(shape) == 4 and shape[3] in (1, 3, 4)):
        raise EventError(
            f"Frames must be shaped (frames, height, width) or (frames, height, width, 3), not {shape}."
        )
    checked_size(shape[2], shape[1])


class GreyScale:
    """Converts the successive chunks of one stream.

    Args:
        white: The value of white; by default 65535 for uint16, 1 for bool and otherwise 255.
        hdr: The values are log intensities, and pass unscaled.
    """

    def __init__(self, white: float | None, hdr: bool) -> None:
        if white is not None:
            number("white", white, 1e-30, 1e30)  # the frames are scaled as float32
        self._white, self._hdr = white, hdr
        self._scale_is_clear = white is not None

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Return (frames, height, width) grey levels: uint8 from uint8, otherwise float32."""
        check_shape(frames.shape)
        if frames.dtype.kind not in "biuf":
            raise EventError(f"Frames must hold numbers, not {frames.dtype}.")
        if frames.ndim == 4:
            frames = frames[..., 0] if frames.shape[3] == 1 else frames[..., :3]
        if len(frames) and (frames.dtype != np.uint8 or self._white not in (None, 255)):
            frames = self._scaled(frames)
        frames = np.ascontiguousarray(frames)
        if frames.ndim == 3 or not len(frames):
            return frames.reshape(frames.shape[:3])
        import cv2

        return cv2.cvtColor(frames.reshape(-1, *frames.shape[2:]), cv2.COLOR_RGB2GRAY).reshape(
            frames.shape[:3]
        )

    def _scaled(self, frames: np.ndarray) -> np.ndarray:
        low, high = float(frames.min()), float(frames.max())
        if self._hdr:
            if not -_MAX_LOG_INTENSITY <= low <= high <= _MAX_LOG_INTENSITY:
                raise EventError(
                    f"With hdr, frames hold log intensities, but these run from {low:g} to {high:g}."
                )
            return frames.astype(np.float32)
        deep = frames.dtype.kind == "u" and frames.itemsize == 2
        white = self._white or (65535 if deep else 1 if frames.dtype == bool else 255)
        # The margin allows for the rounding in whatever filter made the frames.
        if not -1e-3 * white <= low <= high <= 1.001 * white:
            raise EventError(
                f"Frames must lie between 0 and white ({white:g}), but these run from {low:g} to {high:g}. "
                "Clip them, or give the value of white with --white (white= in Python)."
            )
        if not self._scale_is_clear and high > 0:
            if (deep and high < 4096) or (frames.dtype.kind == "f" and high < 1.001):
                raise EventError(
                    f"These {frames.dtype} frames reach only {high:g}, so their scale is unclear. "
                    f"Give the value of white with --white (white= in Python), "
                    f"such as {4095 if deep else 1} or {white}."
                )
            self._scale_is_clear = True
        return np.multiply(frames, 255 / white, dtype=np.float32)
