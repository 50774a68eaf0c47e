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
from trainkit.errors import UserError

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


def test_a_thousand_agents_in_any_order_of_names_keep_their_own_tracks():
    frame, agent = np.indices((4, 1000)).reshape(2, -1)
    points = np.stack([frame, agent], 1).astype(np.float32)
    scenes = [
        Scene("s", 10 * frame, agent.astype(str), points, points, points[:, :0], np.full((4000, 1), ""))
    ]
    window = Windows(scenes, find_cuts(scenes, PROTOCOL), measure(scenes, PROTOCOL))[0]
    assert window["agent"].tolist() == [str(name) for name in range(1000)]
    assert window["positions"].tolist() == [[[step, name] for step in range(4)] for name in range(1000)]


def test_frequencies_are_shares_of_the_steps_labelled_in_that_group(titan_root):
    schema = elma.titan().schema
    shares = dict(zip(schema.classes, schema.frequencies, strict=True))
    assert shares["atomic actions", "walking"] == 20 / 32
    assert shares["motion status", "moving"] == 1


def test_eval_windows_takes_an_even_sample_of_all_but_the_training_split():
    whole, sampled = (elma.crowd(4, 20, 20, eval_windows=count) for count in (None, 240))
    assert len(sampled.dataset("train")) == len(whole.dataset("train")) == 4 * 11
    for split in ("val", "test"):
        cuts = sampled.dataset(split).cuts
        assert sum(cut.scored for cut in cuts) == pytest.approx(240, rel=0.1)
        assert {cut.scene for cut in cuts} == set(range(20))
        assert "an even sample of" in sampled.summary(split)
        assert len(whole.dataset(split)) == 20 * 11
    assert len(elma.crowd(1, 1, 1, eval_windows=10**6).dataset("test")) == 11
    with pytest.raises(UserError, match="eval_windows is 0"):
        elma.crowd(eval_windows=0).dataset("test")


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
