"""Frames in memory to events: eventsynth against eventcv and, where it can be imported, v2e."""

import argparse
from functools import partial
from importlib.util import find_spec

import eventsynth
from swarmbench.speed.event_scenes import EVENTCV_SETTINGS, FPS, SCENES, SIZES
from swarmbench.speed.timing import best_seconds


def main() -> None:
    """Print a table of frames a second."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--frames", type=int, default=100, help="at 1280x720; up to ten times more when smaller"
    )
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    peers = {}
    if find_spec("eventcv"):
        import eventcv

        peers["eventcv"] = partial(eventcv.simulate, fps=FPS, **EVENTCV_SETTINGS)
    if find_spec("v2ecore"):
        peers["v2e"] = partial(eventsynth.convert, fps=FPS, backend="v2e")

    print(
        "| Size | Scene | Events a pixel and frame | eventsynth |" + "".join(f" {name} |" for name in peers)
    )
    print("|---" * (4 + len(peers)) + "|")
    for width, height in SIZES:
        for scene in SCENES:
            count = args.frames * min(10, max(1, 640 * 480 // (width * height)))
            frames = scene(width, height, count)
            density = len(eventsynth.convert(frames, fps=FPS)) / frames.size
            ours = best_seconds(partial(eventsynth.convert, frames, fps=FPS), args.repeats)
            row = f"| {width}×{height} | {scene.__name__} | {density:.2f} | {count / ours:,.0f} |"
            for peer in peers.values():
                peer(frames[:2])
                theirs = best_seconds(partial(peer, frames), args.repeats)
                row += f" {count / theirs:,.0f} ({theirs / ours:.1f}×) |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
