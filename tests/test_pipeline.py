import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]


def command(line, folder):
    program, *args = shlex.split(line, comments=True)
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *args], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readme_s_commands_lead_from_a_simulation_to_its_strength(tmp_path):
    lines = (ROOT / "README.md").read_text().splitlines()
    for start in ("swarmsim run", "eventsynth convert", "evmap analyze"):
        command(next(line for line in lines if line.startswith(start)), tmp_path)
    assert (tmp_path / "flock.h5").is_file()
    assert (tmp_path / "timeline.png").is_file()
    assert pd.read_csv(tmp_path / "timeline.csv")["strength"].iloc[-1] == pytest.approx(4, rel=0.1)
