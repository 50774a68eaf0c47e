import os
import tarfile
from pathlib import Path

import pytest

import elma
from elma.metrics import Scorecard
from elma.trivial import carry_on
from trainkit.errors import UserError


def test_every_third_frame_is_read_with_masks_for_absent_and_unlabelled_pedestrians(jaad_root):
    data = elma.jaad()
    batch = data.collate([data.dataset("test")[0]])
    assert batch.agent.tolist() == ["a", "b", "c"]
    assert batch.past.positions[0, :3].tolist() == [[120, 750], [121, 750], [124, 750]]
    assert batch.past.sizes[0, 0].tolist() == [40, 100]
    assert batch.past.cues[0, 1:3].tolist() == [[1, 0, 0, 0, 0], [0, 0, 0, 1, 0]]
    assert batch.past.labelled[:, -1].all(1).tolist() == [True, False, False]
    assert batch.past.present[2].tolist() == [False] * 5 + [True] * 5
    assert batch.scored.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</annotations>", "", "not valid XML"),
        ("annotations>", "html>", "starts with <html>"),
        ('ytl="700.0"', 'ytl="nan"', "ytl is 'nan'"),
        ('frame="3"', "", "frame is ''"),
        ('outside="0"', 'outside="1"', "No agent in the test split"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(old, new, message, jaad_root):
    path = jaad_root / "annotations/video_0004.xml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        elma.jaad().scenes("test")


def test_a_clip_is_parsed_again_only_when_its_file_changes(jaad_root, monkeypatch):
    parsed, parse = [], elma.jaad.parse
    monkeypatch.setattr(elma.jaad, "parse", lambda *args: parsed.append(args) or parse(*args))
    heights = [elma.jaad().scenes("test")[0].sizes[0, 1] for _ in range(2)]
    path = jaad_root / "annotations/video_0004.xml"
    path.write_text(path.read_text().replace('ybr="800.0"', 'ybr="900"'))
    heights.append(elma.jaad().scenes("test")[0].sizes[0, 1])
    assert (heights, len(parsed)) == ([100, 100, 200], 2)


def test_a_damaged_cache_is_rebuilt(jaad_root):
    elma.jaad().scenes("test")
    (entry,) = Path("cache").rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:200])
    assert elma.jaad().scenes("test")[0].sizes[0].tolist() == [40, 100]


@pytest.mark.realdata
@pytest.mark.skipif("SWARMCAST_TEST_DATA" not in os.environ, reason="SWARMCAST_TEST_DATA is not set")
def test_real_jaad_gives_the_independently_measured_counts_and_baselines():
    with tarfile.open(Path(os.environ["SWARMCAST_TEST_DATA"]) / "jaad.tar.xz") as archive:
        archive.extractall("data", filter="data")
    card, with_actions = Scorecard(classes=6), 0
    for batch in elma.jaad().test_dataloader():
        card.update(carry_on(batch.past, 20), batch)
        with_actions += batch.future.labelled[batch.scored, 0, 0].sum()
    assert (card.paths.agents, with_actions) == (24_361, 9_942)
    paths, actions = card.compute()
    assert paths | actions == pytest.approx({"minADE": 45.9, "minFDE": 107.6, "mAP": 74.5}, abs=0.05)
