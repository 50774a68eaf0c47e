"""Reading a KPF file of boxes: ELMA's reader against PyYAML's C loader, in CPU time."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from elma.data.kpf import read_geom

TRACKS = 40


def write_geom(path: Path, megabytes: float) -> None:
    """Write random boxes in the layout of Kitware's VIRAT annotations."""
    rng, row = np.random.default_rng(0), 0
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            for track, (x, y) in enumerate(rng.integers(0, 1000, (TRACKS, 2)).tolist()):
                frame, row = row // TRACKS, row + 1
                file.write(
                    f"- {{ geom: {{ id1: {track}, id0: {row}, ts0: {frame}, ts1: {frame / 30:.15g}, "
                    f"g0: {x} {y} {x + 30} {y + 70} , src: truth, occlusion: partially, }} }}\n"
                )


def main() -> None:
    """Print the seconds that each reader takes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_geom(path := Path(folder, "clip.geom.yml"), args.megabytes)
        start = time.process_time()
        table = read_geom(path)
        middle = time.process_time()
        entries = yaml.load(path.read_text(), yaml.CSafeLoader)
        ours, theirs = middle - start, time.process_time() - middle
    boxes = [entry["geom"] for entry in entries]
    expected = [[str(box["id1"]), box["ts0"], *map(float, box["g0"].split())] for box in boxes]
    if table.to_numpy().tolist() != expected:
        raise SystemExit("The two readers disagree.")
    print("| File | Boxes | ELMA | PyYAML's C loader | Ratio |\n|---|---|---|---|---|")
    print(f"| {args.megabytes:g} MB | {len(table):,} | {ours:.2f} s | {theirs:.1f} s | {theirs / ours:.0f} |")


if __name__ == "__main__":
    main()
