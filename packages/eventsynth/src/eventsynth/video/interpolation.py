"""In-between frames from dense optical flow.

The flow is that of Kroeger et al., "Fast Optical Flow using Dense Inverse Search" (2016).
"""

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


def _sample(image: np.ndarray, places: np.ndarray, method: int) -> np.ndarray:
    return cv2.remap(image, places, np.empty(0), method, borderMode=cv2.BORDER_REPLICATE)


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
        self._search.setUseMeanNormalization(False)
        self._grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)

    def pair(self, first: np.ndarray, second: np.ndarray) -> float:
        """Take the next two frames, and return how many pixels the fastest part of the picture moves."""
        self._frames = first, second
        if first.dtype != np.uint8:
            both = np.stack([first, second])
            low, high = self._range = both.min(), both.max()
            first, second = ((both - low) * (255 / max(high - low, 1e-6))).astype(
                np.uint8
            )  # all the search takes
        self._flows = _flow(self._search, first, second), _flow(self._search, second, first)
        # Where nothing changes the flow is a guess, and the fastest hundredth is mostly error.
        moving = self._flows[0][cv2.absdiff(first, second) >= _VISIBLE_CHANGE]
        moving = moving[:: len(moving) // 10_000 + 1]
        return float(np.percentile(np.hypot(*moving.T), 99)) if len(moving) else 0.0

    def at(self, phase: float) -> np.ndarray:
        """Return the frame a share ``phase`` of the way from the first to the second."""
        first, second = self._frames
        drafts, doubts = [], []
        for flow, share, sign in zip(self._flows, (phase, 1 - phase), (1, -1), strict=True):
            # What passes here set out from elsewhere, and has the flow of that place.
            motion = _sample(flow, cv2.scaleAdd(flow, -share, self._grid), cv2.INTER_LINEAR)
            # Linear sampling would blur edges, and the blur's coming and going would make events.
            before = _sample(first, cv2.scaleAdd(motion, -sign * phase, self._grid), cv2.INTER_CUBIC)
            after = _sample(second, cv2.scaleAdd(motion, sign * (1 - phase), self._grid), cv2.INTER_CUBIC)
            drafts.append(cv2.addWeighted(before, 1 - phase, after, phase, 0))
            doubts.append(np.square(cv2.boxFilter(cv2.absdiff(before, after), cv2.CV_32F, (5, 5)) + 1))
        # Each direction of flow counts for more where the two frames agree along it.
        frame = cv2.blendLinear(drafts[0], drafts[1], doubts[1], doubts[0])
        return frame if frame.dtype == np.uint8 else frame.clip(*self._range)
