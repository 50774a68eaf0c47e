import tarfile
from pathlib import Path

import numpy as np
import pytest

import elma
from elma.data.jaad import read_boxes
from elma.metrics.scorecard import Scorecard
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
        (">walking<", f">{'x' * 201}<", "201 characters"),
        ('outside="0"', 'outside="1"', "No agent in the test split"),
    ],
    ids=lambda value: value[:20],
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


@pytest.mark.parametrize("text", ['"b", "a",\r\n', "# mine\nb  # the first\n\na\nb\n", "\ufeffb;a"])
def test_a_list_of_clips_typed_another_way_reads_the_same(text, jaad_root):
    (jaad_root / "split_ids/default/test.txt").write_bytes(text.encode())
    assert elma.jaad().scene_names("test") == ["b", "a"]


def test_an_empty_list_of_clips_is_refused(jaad_root):
    (jaad_root / "split_ids/default/test.txt").write_text("\n")
    with pytest.raises(UserError, match=r"test\.txt lists no clips"):
        elma.jaad().scenes("test")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities_are_refused_before_they_expand(encoding):
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
    Path("a.xml").write_text(
        f'<!DOCTYPE a [<!ENTITY e0 "x">{doubling}]><annotations>&e40;</annotations>', encoding
    )
    with pytest.raises(UserError, match="defines XML entities"):
        read_boxes(Path("a.xml"))


def test_a_second_reader_in_the_middle_of_a_write_gets_the_whole_scene(jaad_root, monkeypatch):
    save, seen = np.savez_compressed, []

    def interrupted(file, **arrays):
        monkeypatch.setattr(np, "savez_compressed", save)
        seen.append(elma.jaad().scenes("test")[0])
        save(file, **arrays)

    monkeypatch.setattr(np, "savez_compressed", interrupted)
    seen.append(elma.jaad().scenes("test")[0])
    monkeypatch.setattr(elma.jaad, "parse", lambda *args: pytest.fail("parsed again"))
    seen.append(elma.jaad().scenes("test")[0])
    assert [len(scene.frame) for scene in seen] == [31 + 31 + 10] * 3


@pytest.mark.realdata
def test_real_jaad_gives_the_independently_measured_counts_and_baselines(public_data):
    with tarfile.open(public_data / "jaad.tar.xz") as archive:
        archive.extractall("data", filter="data")
    data = elma.jaad()
    card, agents, with_actions = Scorecard(data.schema), 0, 0
    for batch in data.test_dataloader():
        card.update(carry_on(batch.past, 20), batch)
        agents += batch.scored.sum()
        with_actions += batch.future.labelled[batch.scored, 0, 0].sum()
    assert (agents, with_actions) == (24_361, 9_942)
    paths, actions = card.compute()
    assert (paths["minADE"], paths["minFDE"], actions["mAP"]) == pytest.approx((45.9, 107.6, 74.5), abs=0.05)
