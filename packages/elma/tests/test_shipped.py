import numpy as np
import pandas as pd
import pytest

import elma
from trainkit.errors import UserError


@pytest.fixture(scope="module")
def forecaster():
    return elma.Forecaster()


def walkers(heading):
    """Two people, 10 m apart, who walk at 1.3 m/s for four seconds of 30 frames."""
    frame, agent = np.indices((121, 2)).reshape(2, -1)
    place = (1.3 * frame / 30 + 10j * agent) * np.exp(1j * heading)
    return pd.DataFrame({"frame": frame, "agent": agent, "x": place.real, "y": place.imag})


def test_the_shipped_model_is_for_pedestrians_in_metres(forecaster):
    assert str(forecaster.schema.protocol) == "8 + 12 steps at 2.5 Hz, positions in m"
    assert list(forecaster.forecast(walkers(0), fps=30)) == ["sample", "weight", "frame", "agent", "x", "y"]


@pytest.mark.parametrize("heading", [0, 2, 4])
def test_straight_walkers_continue_straight(heading, forecaster):
    ends = forecaster.forecast(walkers(heading), fps=30).query("frame == 264 and agent == 0")
    mean = ((ends["x"] + 1j * ends["y"]) * ends["weight"]).sum()
    # They cover 6.2 m in the 4.8 s.
    assert abs(mean - 1.3 * 264 / 30 * np.exp(1j * heading)) < 1


def test_pixels_are_refused(forecaster):
    with pytest.raises(UserError, match="--scale"):
        forecaster.forecast(walkers(0).eval("x = 40 * x\ny = 40 * y"), fps=30)
