"""The settings of the simulated sensor."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from eventsynth.checks import number
from eventsynth.errors import EventError

MIN_THRESHOLD = 0.01

PRESETS: dict[str, dict[str, float]] = {
    "clean": {
        "sigma_thres": 0.02,
        "cutoff_hz": 0.0,
        "leak_rate_hz": 0.0,
        "shot_noise_rate_hz": 0.0,
        "refractory_period_s": 0.0,
        "leak_jitter_fraction": 0.0,
        "noise_rate_cov_decades": 0.0,
    },
    "noisy": {
        "sigma_thres": 0.05,
        "cutoff_hz": 30.0,
        "leak_rate_hz": 0.1,
        "shot_noise_rate_hz": 5.0,
        "refractory_period_s": 0.0,
    },
}

# Far beyond any real sensor, and low enough for the model's float32 arithmetic to stay finite.
_HIGHEST = {"pos_thres": 100, "neg_thres": 100, "sigma_thres": 100, "noise_rate_cov_decades": 3}


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A dynamic vision sensor, with the parameter names of v2e and the defaults of its command.

    The model is that of Hu, Liu and Delbruck, "v2e: From Video Frames to Realistic DVS Events" (2021).

    Attributes:
        pos_thres: The rise in log intensity that makes an ON event.
        neg_thres: The fall in log intensity that makes an OFF event.
        sigma_thres: The standard deviation of the thresholds among pixels.
        cutoff_hz: The photoreceptor's bandwidth at white; darker pixels are slower. 0 turns the filter off.
        leak_rate_hz: ON events a second from a still pixel.
        shot_noise_rate_hz: Noise events a second from a dark pixel.
        refractory_period_s: The time for which a pixel is silent after an event.
        leak_jitter_fraction: The leak's relative standard deviation from frame to frame.
        noise_rate_cov_decades: The standard deviation of log10(leak rate) among pixels.
        photoreceptor_noise: Make shot noise by adding Gaussian noise to the photoreceptor.
        hdr: The frames already hold log intensity.
        timing: "crossing" gives each event the time at which its threshold is crossed; "v2e" shares
            evenly spaced times among all pixels.
    """

    pos_thres: float = 0.2
    neg_thres: float = 0.2
    sigma_thres: float = 0.03
    cutoff_hz: float = 300.0
    leak_rate_hz: float = 0.01
    shot_noise_rate_hz: float = 0.001
    refractory_period_s: float = 0.0005
    leak_jitter_fraction: float = 0.1
    noise_rate_cov_decades: float = 0.1
    photoreceptor_noise: bool = False
    hdr: bool = False
    timing: Literal["crossing", "v2e"] = "crossing"

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if field.type is float):
            low = MIN_THRESHOLD if name in ("pos_thres", "neg_thres") else 0
            number(name, getattr(self, name), low, _HIGHEST.get(name, 10**6))
        for name in ("photoreceptor_noise", "hdr"):
            if getattr(self, name) not in (False, True):
                raise EventError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if self.timing not in ("crossing", "v2e"):
            raise EventError(f"timing must be 'crossing' or 'v2e', not {self.timing!r}.")
        if self.photoreceptor_noise and not (self.shot_noise_rate_hz and self.cutoff_hz):
            raise EventError("photoreceptor_noise needs shot_noise_rate_hz and cutoff_hz above 0.")

    @classmethod
    def preset(cls, name: str, **settings: Any) -> Self:
        """Return v2e's "clean" or "noisy" sensor; explicit settings win over the preset's."""
        if name not in PRESETS:
            raise EventError(f"There is no preset {name!r}; choose {' or '.join(PRESETS)}.")
        merged: dict[str, Any] = PRESETS[name] | settings
        return cls(**merged)

    @property
    def thresholds_per_noise_rms(self) -> float:
        """How far below the threshold photoreceptor noise must lie to give the wanted shot-noise rate.

        The polynomial is v2e's fit to Graca and Delbruck, "Unraveling the paradox of intensity-dependent
        DVS pixel noise" (2021).
        """
        x = math.log10(self.shot_noise_rate_hz / (2 * self.cutoff_hz))
        return 10 ** (0.321 - 0.1949 * x - 0.036 * x**2 - 0.0026 * x**3)
