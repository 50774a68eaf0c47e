"""Interpolated frames against truly rendered ones: optical flow, blending, and keeping only the input.

Every eighth frame of a rendered scene is the input. Frame error is the RMS in grey levels of the seven
frames between. Event error is the summed difference of each pixel's ON and OFF counts in each eighth of an
interval, as a share of the true events; the sensor has no noise.
"""

import numpy as np

import eventsynth
from swarmbench.speed.event_scenes import swarm, texture

_FACTOR = 8
_INTERVALS = 12
_TRUE_FPS = 250
_SENSOR = eventsynth.Sensor.preset("clean", sigma_thres=0)


def _by_flow(kept: np.ndarray) -> np.ndarray:
    video = eventsynth.Video(kept, fps=_TRUE_FPS / _FACTOR, max_motion_px=None, max_step_s=1 / _TRUE_FPS)
    return np.concatenate([batch.frames for batch in video.batches()])


def _by_blending(kept: np.ndarray) -> np.ndarray:
    phase = (np.arange(_FACTOR) / _FACTOR)[:, None, None]
    between = kept[:-1, None] * (1 - phase) + kept[1:, None] * phase
    return np.rint(np.concatenate([*between, kept[-1:]])).astype(np.uint8)


def _counts(frames: np.ndarray, fps: float) -> np.ndarray:
    bin_us = 10**6 // _TRUE_FPS
    events = eventsynth.convert(frames, fps=fps, sensor=_SENSOR)
    return eventsynth.count_frames(events, bin_us, 1, 1 + _INTERVALS * _FACTOR * bin_us)


def main() -> None:
    """Print a table of errors."""
    count = _INTERVALS * _FACTOR + 1
    flock = swarm(640, 480, count, frames_per_tick=_FACTOR)
    scenes = {
        "texture, 9 px a frame": texture(346, 260, count),
        "swarm, a third of a body a frame": swarm(640, 480, count, frames_per_tick=2 * _FACTOR),
        "swarm, two thirds of a body": flock,
        "the same on a grey background": flock // 4 * 3 + 60,
        "swarm, four thirds of a body": swarm(640, 480, count, frames_per_tick=_FACTOR // 2),
        "swarm at 128×128, two thirds of a body": swarm(128, 128, count, frames_per_tick=_FACTOR),
    }
    print(
        "| Scene | Frame error: flow | blend | Event error: flow | blend | input only |\n" + "|---" * 6 + "|"
    )
    for name, truth in scenes.items():
        kept, between = truth[::_FACTOR], np.arange(count) % _FACTOR > 0
        guesses = [_by_flow(kept), _by_blending(kept)]
        cells = [
            f"{np.sqrt(np.mean((g[between] - truth[between].astype(np.float32)) ** 2)):.1f}" for g in guesses
        ]
        wanted = _counts(truth, _TRUE_FPS)
        for frames, fps in [*((guess, _TRUE_FPS) for guess in guesses), (kept, _TRUE_FPS / _FACTOR)]:
            cells.append(f"{np.abs(_counts(frames, fps) - wanted).sum() / wanted.sum():.2f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
