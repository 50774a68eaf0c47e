"""From mp4 to HDF5, each program in a fresh process: eventsynth against eventcv, which needs ffmpeg.

Neither interpolates nor compresses. v2e is left out because its emulator alone is slower than eventcv.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import av
import numpy as np

from swarmbench.speed.event_scenes import EVENTCV_SETTINGS, FPS, SCENES, SIZES
from swarmbench.speed.timing import best_seconds

# A process inherits its parent's peak memory, so a small one in between starts the command and reports.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))"""


def _encode(path: Path, frames: np.ndarray) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", rate=FPS, options={"crf": "18", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())


def _run(command: list[str], out: Path) -> bytes:
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    out.unlink()
    return printed


def main() -> None:
    """Print a table of seconds, and how the peak memory depends on the clip's length."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300, help="at 1280x720; other sizes get as many pixels")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if not (find_spec("eventcv") and shutil.which("ffmpeg")):
        parser.error("this needs eventcv (the `peers` extra) and ffmpeg on PATH")

    print("| Size | Scene | Frames | eventsynth (s) | eventcv (s) | Peak memory, whole over first quarter |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        clip, out = Path(folder, "clip.mp4"), Path(folder, "events.h5")
        ours = [sys.executable, "-m", "eventsynth", "convert", str(clip), "--out", str(out)]
        ours += ["--no-interpolation", "--quiet"]
        settings = EVENTCV_SETTINGS | {"out": str(out), "compression": False}
        theirs = [sys.executable, "-c", f"import eventcv; eventcv.simulate({str(clip)!r}, **{settings})"]
        for width, height in SIZES:
            for scene in SCENES:
                count = args.frames * 1280 * 720 // (width * height)
                _encode(clip, scene(width, height, count))
                quarter, whole = (
                    float(
                        _run(
                            [sys.executable, "-c", _PEAK, *ours, "--stop-time", str(share * count / FPS)], out
                        )
                    )
                    for share in (0.25, 1)
                )
                own, peer = (
                    best_seconds(partial(_run, command, out), args.repeats) for command in (ours, theirs)
                )
                print(
                    f"| {width}×{height} | {scene.__name__} | {count:,} | {own:.2f} "
                    f"| {peer:.2f} ({peer / own:.1f}×) | {whole:.0f} MB, {whole / quarter:.2f}× |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
