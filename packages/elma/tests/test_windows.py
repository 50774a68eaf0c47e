import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elma
from elma.data import social_force
from elma.data.scene import Scene, measure
from elma.data.windows import Windows, collate, find_cuts
from elma.schema import Protocol

PROTOCOL = Protocol("ground", "m", rate_hz=1, frame_step=10, past_steps=2, future_steps=2, groups=("action",))


def scene_of(seen):
    """Agent a stands at (step, a) at each (step, a) in `seen`."""
    rows = [(10 * step + 3, str(agent), step, agent, 0, 0, "walk") for step, agent in seen]
    columns = ["frame", "agent", "x", "y", "width", "height", "action"]
    return Scene.from_table("scene", pd.DataFrame(rows, columns=columns), PROTOCOL)


@given(missing=st.sets(st.tuples(st.integers(0, 7), st.integers(0, 2))))
def test_windows_score_who_spans_them_and_keep_everyone_last_seen_as_context(missing):
    seen = {(step, agent) for step in range(8) for agent in range(3)} - missing
    seen |= {(step, 3) for step in range(20, 24)}
    scenes = [scene_of(seen)]
    windows = Windows(scenes, find_cuts(scenes, PROTOCOL), measure(scenes, PROTOCOL))
    batch = collate([windows[index] for index in range(len(windows))], PROTOCOL.past_steps)

    spanning = {(now, agent) for now, agent in seen if all((now + k, agent) in seen for k in (-1, 1, 2))}
    held = [tuple(point) for point in batch.past.positions[:, -1].int().tolist()]
    assert sorted(held) == sorted(pair for pair in seen if pair[0] in dict(spanning))
    assert batch.scored.tolist() == [pair in spanning for pair in held]
    assert batch.future.present.tolist() == [
        [(now + k, agent) in seen for k in (1, 2)] for now, agent in held
    ]
    assert len(set(batch.key.tolist())) == len(held)


def test_a_seeds_scene_does_not_depend_on_how_many_are_simulated():
    few, many = (elma.crowd(test_scenes=count).scenes("test") for count in (2, 5))
    np.testing.assert_array_equal(few[1].positions, many[1].positions)


def test_the_crowd_avoids_collisions_that_would_happen_without_the_social_force(monkeypatch):
    def collisions():
        pairs = (
            positions[:, :, None] - positions[:, None] for positions, _ in social_force.simulate(range(50))
        )
        return sum(np.triu(np.linalg.norm(apart, axis=-1) < 0.3, k=1).sum() for apart in pairs)

    avoiding = collisions()
    monkeypatch.setattr(social_force, "_PUSH_M_S2", 0)
    assert avoiding < collisions() / 10


def test_the_crowds_labels_match_its_speeds():
    runs = social_force.simulate(range(50))
    speeds = np.concatenate([np.linalg.norm(np.diff(xy, axis=0), axis=-1).ravel() / 0.4 for xy, _ in runs])
    actions = np.concatenate([actions[1:].ravel() for _, actions in runs])
    stand, walk, run = (np.median(speeds[actions == action]) for action in range(3))
    assert stand < 0.3
    assert walk == pytest.approx(1.1, abs=0.2)
    assert run > 1.8
