"""In-between frames from dense optical flow (Kroeger et al., "Fast Optical Flow using Dense Inverse Search")."""

import cv2
import numpy as np

# The search needs a few levels of its pyramid.
_MIN_SIDE = 64
# The flow is found at the first halving of the frame that has no more than this many pixels.
_MAX_FLOW_PIXELS = 2**17
_VISIBLE_CHANGE = 8


def _flow(search: cv2.DISOpticalFlow, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    height, width = source.shape
    margins = (0, max(0, _MIN_SIDE - height), 0, max(0, _MIN_SIDE - width))
    source, target = (cv2.copyMakeBorder(image, *margins, cv2.BORDER_REPLICATE) for image in (source, target))
    return np.ascontiguousarray(search.calc(source, target, None)[:height, :width])  # type: ignore[call-overload]


def _sample(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


class Interpolator:
    """Finds the motion between pairs of grey frames of one size, and draws the frames between them."""

    def __init__(self, width: int, height: int) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        halvings = 0
        while (
            width * height >> 2 * halvings > _MAX_FLOW_PIXELS and min(width, height) >> halvings >= _MIN_SIDE
        ):
            halvings += 1
        self._search.setFinestScale(halvings)
        self._grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)

    def pair(self, first: np.ndarray, second: np.ndarray) -> float:
        """Take the next two frames, and return how many pixels the fastest part of the picture moves."""
        self._frames = first, second
        if first.dtype != np.uint8:
            # The search takes only 8 bits.
            first, second = np.split(
                cv2.normalize(np.vstack([first, second]), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), 2
            )  # type: ignore[call-overload]
        self._flows = _flow(self._search, first, second), _flow(self._search, second, first)
        # Where nothing changes the flow is a guess, and the fastest hundredth is mostly error.
        moving = self._flows[0][cv2.absdiff(first, second) >= _VISIBLE_CHANGE]
        moving = moving[:: len(moving) // 10_000 + 1]
        return float(np.percentile(np.hypot(*moving.T), 99)) if len(moving) else 0.0

    def at(self, phase: float) -> np.ndarray:
        """Return the frame a share ``phase`` of the way from the first to the second."""
        views = []
        for frame, flow, share in zip(self._frames, self._flows, (phase, 1 - phase), strict=True):
            # The pixel that arrives here set out from where its own flow points here: one fixed-point step.
            origin = cv2.scaleAdd(flow, -share, self._grid)
            origin = cv2.scaleAdd(_sample(flow, origin), -share, self._grid)
            views.append(_sample(frame, origin))
        return cv2.addWeighted(views[0], 1 - phase, views[1], phase, 0)
