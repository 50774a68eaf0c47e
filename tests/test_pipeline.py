import pandas as pd
import pytest

import evmap.cli
import swarmsim.cli


def test_the_commands_lead_from_a_simulation_through_a_video_to_its_strength():
    line = "run --rule netlogo --set max_align_turn=4 --steps 240 --size 384 --out flock.mp4"
    assert not swarmsim.cli.main(line.split())
    evmap.cli.main(["analyze", "flock.mp4", "--out", "timeline.csv"])
    assert pd.read_csv("timeline.csv")["strength"].iloc[-1] == pytest.approx(4, rel=0.1)
