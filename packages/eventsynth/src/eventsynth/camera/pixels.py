"""The pixel model as a Numba kernel.

A band is a run of whole rows. The kernel takes one band through many frames, so that its state stays in
the processor's cache, and leaves each event as one 64-bit key::

    microseconds since the previous frame (32 bits) | y (16) | x (15) | polarity (1)

Random numbers are a hash of the seed, the frame number and the pixel. They therefore do not depend on how
the work is cut into chunks, bands or threads.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy import float32, uint32, uint64

LINEAR_BELOW = 20
_LINEAR_SLOPE = math.log(LINEAR_BELOW) / LINEAR_BELOW
# What is left over is postponed, so one absurd step cannot ask for unbounded memory.
_MAX_EVENTS_PER_STEP = 4096.0


class Model(NamedTuple):
    """The settings that all pixels share."""

    pos_thres: float
    neg_thres: float
    cutoff_hz: float
    leak_jitter: float
    shot_rate_hz: float
    noise_rms: float
    refractory_us: float
    lowest_threshold_ratio: float
    hdr: bool
    crossing: bool
    width: int
    seed: int


class Band(NamedTuple):
    """What each pixel of a band remembers, and its fixed quirks."""

    first_pixel: int
    photoreceptor: np.ndarray
    memory: np.ndarray
    noise: np.ndarray
    last_event_us: np.ndarray
    on_threshold: np.ndarray
    off_threshold: np.ndarray
    leak_per_s: np.ndarray


@njit(cache=True, nogil=True)
def lin_log(grey: np.ndarray, out: np.ndarray) -> None:
    """Write the log intensity of grey levels from 0 to 255, which is linear near black."""
    for i in range(len(grey)):
        level = float(grey[i])
        out[i] = level * _LINEAR_SLOPE if level <= LINEAR_BELOW else math.log(level)


@njit(inline="always")
def _mix(value: uint64) -> uint64:
    """The SplitMix64 generator's output for one counter value."""
    z = uint64(value) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@njit(inline="always")
def _random_bits(frame_key: uint64, pixel: int) -> uint32:
    """32 bits for one pixel in one frame, in 32-bit arithmetic so that it vectorises widely."""
    z = uint32(uint32(pixel) + uint32(frame_key))
    z = uint32(uint32(z ^ (z >> uint32(16))) * uint32(0x7FEB352D))
    z = uint32(z ^ uint32(frame_key >> uint64(32)))
    z = uint32(uint32(z ^ (z >> uint32(15))) * uint32(0x846CA68B))
    return uint32(z ^ (z >> uint32(16)))


@njit(inline="always")
def _brightness(grey: float) -> float32:
    return (float32(grey) + float32(20)) * float32(1 / 275)


@njit(nogil=True, error_model="numpy")
def _advance_noise(model: Model, band: Band, frame_key: uint64, dt: float, before: np.ndarray) -> None:
    """Filter white noise into each photoreceptor's noise, and add the old noise to ``before``."""
    # v2e leaves this gain unclamped, and diverges at low frame rates.
    gain = min(1.0, 2 * math.pi * model.cutoff_hz * dt)
    kick = model.noise_rms * math.sqrt(gain * (2 - gain))
    for i in range(len(before)):
        bits = _mix(frame_key + uint64(band.first_pixel + i))
        radius = math.sqrt(-2 * math.log((float(bits >> uint64(32)) + 1) / 2**32))
        normal = radius * math.cos(float(uint32(bits)) * (2 * math.pi / 2**32))
        before[i] = band.noise[i]
        band.noise[i] = (1 - gain) * band.noise[i] + kick * normal


@njit(nogil=True, error_model="numpy")
def _integrate(
    model: Model,
    band: Band,
    grey: np.ndarray,
    level: np.ndarray,
    frame_key: uint64,
    dt: float,
    before: np.ndarray,
    stirred: np.ndarray,
) -> None:
    """Low-pass and leak every pixel, without branches, and flag those that may fire."""
    photoreceptor, memory, noise = band.photoreceptor, band.memory, band.noise
    on, off, leak = band.on_threshold, band.off_threshold, band.leak_per_s
    first, noisy = band.first_pixel, model.noise_rms > 0
    bandwidth = float32(2 * math.pi * model.cutoff_hz * dt if model.cutoff_hz > 0 else 1e9)
    seconds = float32(dt)
    # Leak jitter acts only through its sum over frames, so a uniform draw of the same variance serves.
    jitter = float32(dt * model.leak_jitter * math.sqrt(12) / 2**16)
    likeliest_shot = model.shot_rate_hz * dt / model.lowest_threshold_ratio
    shot_below = uint32(min(2.0**32 - 1, math.ceil(likeliest_shot * 2**32)))
    for i in range(len(grey)):
        old = photoreceptor[i]
        gain = bandwidth * max(_brightness(grey[i]), float32(20 / 275))
        gap = level[i] - old
        # Snapping keeps a fading black pixel out of slow subnormal numbers.
        new = level[i] if (gain >= 1) | (abs(gap) < float32(1e-6)) else old + gain * gap
        photoreceptor[i] = new
        bits = _random_bits(frame_key, first + i)
        leaked = leak[i] * (seconds + jitter * (float32(np.int32(bits & uint32(0xFFFF))) - float32(32767.5)))
        start = float32(old - memory[i])
        memory[i] -= leaked
        change = float32(new - memory[i])
        if noisy:
            start += before[i]
            change += noise[i]
        before[i] = start
        level[i] = change
        stirred[i] = (change >= on[i]) | (-change >= off[i]) | (bits < shot_below)


@njit(nogil=True, error_model="numpy")
def _list_stirred(stirred: np.ndarray, listed: np.ndarray) -> int:
    """Write the indices of the flagged pixels, passing over still ones eight at a time."""
    words = stirred.view(uint64)
    count = uint64(0)
    for word in range(len(words)):
        if words[word]:
            for byte in range(8):
                listed[count] = 8 * word + byte
                count += uint64(stirred[uint64(8 * word + byte)])
    return np.int64(count)


@njit(nogil=True, error_model="numpy")
def _count(band: Band, change: np.ndarray, listed: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """Write each listed pixel's number of threshold crossings; return their sum and the largest."""
    total, most = 0, 1
    for n in range(len(listed)):
        i = listed[n]
        crossings = max(change[i] / band.on_threshold[i], -change[i] / band.off_threshold[i])
        count = int(min(crossings, _MAX_EVENTS_PER_STEP)) if crossings > 0 else 0
        counts[n] = count
        total += count
        most = max(most, count)
    return total, most


@njit(nogil=True, error_model="numpy")
def _fire(
    model: Model,
    band: Band,
    grey: np.ndarray,
    before: np.ndarray,
    change: np.ndarray,
    listed: np.ndarray,
    counts: np.ndarray,
    slots: int,
    frame_key: uint64,
    start_us: int,
    span_us: int,
    keys: np.ndarray,
) -> int:
    """Write the listed pixels' events to ``keys``, reset their memories, and return how many there are."""
    span, slot = float(span_us), span_us / slots
    refractory = model.refractory_us if model.crossing or model.refractory_us > slot else 0.0
    shot_chance = model.shot_rate_hz / 2 * span_us * 1e-6 * 2**32
    likeliest_shot = 2 * shot_chance / model.lowest_threshold_ratio
    per_row = 1 / model.width
    used = uint64(0)
    for n in range(len(listed)):
        i = listed[n]
        pixel = band.first_pixel + np.int64(i)
        y = int((pixel + 0.5) * per_row)
        address = y << 16 | (pixel - y * model.width) << 1
        on = change[i] > 0
        step = float(band.on_threshold[i] if on else -band.off_threshold[i])
        last = band.last_event_us[i] - start_us
        first_key = used
        if model.crossing:
            pace = span / (float(change[i]) - before[i])
            # A pace against the step means that the pixel was already past its thresholds.
            pace = pace if 0 < pace * step < 1e30 else 0.0
            for crossing in range(1, counts[n] + 1):
                when = np.ceil(min((crossing * step - before[i]) * pace, span))
                when = max(when, last + refractory, 0.0)
                if when > span:
                    break
                last = when
                keys[used] = int(when) << 32 | address | on
                used += uint64(1)
        else:
            for crossing in range(1, counts[n] + 1):
                when = crossing * slot
                passes = (refractory == 0) | (when - last > refractory)
                last = when if passes & (refractory > 0) else last
                keys[used] = int(when + 0.5) << 32 | address | on
                used += uint64(passes)
        band.last_event_us[i] = last + start_us
        # Rounded as v2e rounds it, which decides whether a pixel that returns to an earlier level fires.
        band.memory[i] = float32(band.memory[i] + float32(np.int64(used - first_key) * step))

        bits = _random_bits(frame_key, pixel)
        if bits < likeliest_shot:
            chance = shot_chance * (1 - 0.75 * min(1.0, max(0.0, _brightness(grey[i]))))
            on_chance = chance * model.pos_thres / band.on_threshold[i]
            off_chance = chance * model.neg_thres / band.off_threshold[i]
            if bits < on_chance + off_chance:
                share = (bits + 0.5) / min(on_chance + off_chance, 2.0**32)
                moment = float(uint32(_mix(frame_key + uint64(pixel)))) / 2**32 if model.crossing else 1.0
                on = share * (on_chance + off_chance) < on_chance
                keys[used] = math.ceil(moment * span) << 32 | address | on
                used += uint64(1)
                band.memory[i] = band.photoreceptor[i]
    return np.int64(used)


@njit(cache=True, nogil=True, error_model="numpy")
def sense(
    model: Model,
    band: Band,
    frames: np.ndarray,
    table: np.ndarray,
    times_us: np.ndarray,
    first_frame: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Take a band through some frames.

    Args:
        model: The shared settings.
        band: The state, which is changed in place.
        frames: (frames, pixels of the whole sensor) grey levels, uint8 or float32.
        table: The log intensity of each of the 256 whole grey levels.
        times_us: The previous frame's time, then those of ``frames``.
        first_frame: The number of ``frames[0]`` in the stream.

    Returns:
        The keys, frame after frame, and the (frames + 1,) indices at which each frame's keys start.
    """
    size = len(band.memory)
    level, before = np.empty(size, float32), np.empty(size, float32)
    stirred = np.zeros((size + 7) // 8 * 8, np.uint8)
    listed, counts = np.empty(len(stirred) + 1, uint32), np.empty(size, np.int32)
    keys = np.empty(len(frames) * size // 4, np.int64)
    starts = np.zeros(len(frames) + 1, np.int64)
    for k in range(len(frames)):
        grey = frames[k][band.first_pixel : band.first_pixel + size]
        span_us, used = times_us[k + 1] - times_us[k], starts[k]
        frame_key = _mix(_mix(model.seed) + uint64(first_frame + k))
        if frames.itemsize == 1:
            for i in range(size):
                level[i] = table[np.uint8(grey[i])]
        elif model.hdr:
            for i in range(size):
                level[i] = grey[i]
        else:
            lin_log(grey, level)
        if model.noise_rms > 0:
            _advance_noise(model, band, frame_key, span_us * 1e-6, before)
        _integrate(model, band, grey, level, frame_key, span_us * 1e-6, before, stirred)
        active = listed[: _list_stirred(stirred, listed)]
        total, slots = _count(band, level, active, counts)
        needed = used + total + len(active)
        if needed > len(keys):
            larger = np.empty(2 * needed, np.int64)
            for i in range(used):
                larger[i] = keys[i]
            keys = larger
        starts[k + 1] = used + _fire(
            model,
            band,
            grey,
            before,
            level,
            active,
            counts,
            slots,
            frame_key,
            times_us[k],
            span_us,
            keys[used:],
        )
    return keys, starts
