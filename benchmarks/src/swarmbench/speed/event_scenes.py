"""The scenes and sizes that the event benchmarks share."""

import numpy as np

import eventsynth
import swarmsim

SIZES = ((128, 128), (346, 260), (640, 480), (1280, 720))
FPS = 1000
SENSOR = eventsynth.Sensor()
# The same sensor in eventcv's words, without its own subdivision of frames.
EVENTCV_SETTINGS = {
    "pos_thres": SENSOR.pos_thres,
    "neg_thres": SENSOR.neg_thres,
    "sigma_thres": SENSOR.sigma_thres,
    "cutoff_hz": SENSOR.cutoff_hz,
    "leak_rate_hz": SENSOR.leak_rate_hz,
    "shot_noise_rate_hz": SENSOR.shot_noise_rate_hz,
    "refractory_us": round(SENSOR.refractory_period_s * 1e6),
    "upsample": "off",
}


def swarm(width: int, height: int, frames: int, frames_per_tick: int = 1) -> np.ndarray:
    """Return 100 flocking arrowheads on black, in a world 71 units high."""
    steps = -((1 - frames) // frames_per_tick)
    run = swarmsim.simulate(swarmsim.NetLogo(), agents=100, steps=steps, world=(71 * width / height, 71))
    return swarmsim.render(run, size=(width, height), frames_per_tick=frames_per_tick)[:frames]


def texture(width: int, height: int, frames: int) -> np.ndarray:
    """Return blurred noise that fills the picture and slides by one pixel across and half a pixel down."""
    down, across = np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)
    blur = np.exp(-2 * (np.pi * 3) ** 2 * (down**2 + across**2))
    field = np.fft.irfft2(
        np.fft.rfft2(np.random.default_rng(0).random((height, width))) * blur, (height, width)
    )
    picture = np.clip(128 + 50 * (field - field.mean()) / field.std(), 0, 255).astype(np.uint8)
    return np.stack([np.roll(picture, (k // 2, k), (0, 1)) for k in range(frames)])


SCENES = (swarm, texture)
