import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import elma
from elma.data import kpf
from trainkit.errors import UserError

READERS = {"geom": kpf.read_geom, "types": kpf.read_types, "activities": kpf.read_activities}
TEST_CLIP = "data/actev/validate/VIRAT_S_040000.{}.yml".format


def read(kind, text):
    Path("clip.yml").write_text(text)
    found = READERS[kind](Path("clip.yml"))
    return found.to_numpy().tolist() if kind == "geom" else found


def first_batch(data, split="test"):
    return data.collate([data.dataset(split)[0]])


def named(vector, data):
    return {data.schema.classes[index][1] for index in np.flatnonzero(vector)}


def test_people_are_read_at_their_feet_in_every_twelfth_frame_from_the_first_that_holds_one(actev_root):
    batch = first_batch(elma.actev())
    assert (batch.agent.tolist(), batch.frame.tolist()) == (["7"], [89])
    assert batch.past.positions[0, :2].tolist() == [[15, 160], [27, 160]]
    assert batch.past.sizes[0, 0].tolist() == [20, 60]


def test_frames_without_a_person_do_not_count_towards_the_twelve(actev_root, kpf_files):
    lines = kpf_files["geom"].splitlines(keepends=True)
    Path(TEST_CLIP("geom")).write_text("".join(lines[:7] + lines[10:]))  # drops frames 10 to 12
    assert elma.actev().scenes("test")[0].frame[:3].tolist() == [5, 20, 32]


def test_scene_0002_is_scaled_to_the_others_but_cropped_in_its_own_pixels(actev_root):
    data = elma.actev()
    assert (data.scene_names("train"), data.scene_names("val")) == (["VIRAT_S_000001"], ["VIRAT_S_000201"])
    assert first_batch(data, "val").past.positions[0, 0].tolist() == [22.5, 240]
    assert data.boxes(data.scenes("val")[0])[0].tolist() == [5, 100, 25, 160]


def test_activities_overlap_include_both_ends_and_fall_back_to_the_background(actev_root):
    data = elma.actev()
    steps = [named(step, data) for step in data.dataset("test")[3]["actions"][0]]
    assert len(data.schema.classes) == 30
    # The window runs from frame 41 to 269.
    assert steps[0] == {"activity_walking", "activity_carrying"}
    assert steps[16:19] == [{"activity_walking", "Talking"}, {"Opening"}, {"BG"}]


def test_the_horizon_holds_what_lasts_144_more_frames_or_starts_within_them(actev_root):
    data = elma.actev()
    # From frame 89 the horizon is 233: carrying ends a frame too soon, and opening starts one too late.
    assert named(first_batch(data).horizon_actions[0], data) == {"activity_walking", "Talking"}


def test_a_clip_without_activities_has_no_labels_and_says_so(actev_root):
    Path(TEST_CLIP("activities")).unlink()
    assert not first_batch(elma.actev()).future.labelled.any()
    assert "Labels are missing" in elma.actev().summary("test")


@pytest.mark.parametrize(
    "entry",
    [
        "- { geom: { g0: 1 2.5 3 4, ts0: 9, id1: 123456789012345678 } }",
        "- {'geom': {'id1': 123456789012345678, 'ts0': 9, 'g0': '1 2.5 3 4',},}  # checked",
        '---\n- { meta: "id1: 5, ts0: 1" }\n\n- { "id1": 123456789012345678, "ts0":9, "g0":"1 2.5 3e0 4" }',
        "- geom:\n    g0: 1 2.5 3 4\n    id1: 123456789012345678\n    ts0: 9\n",
    ],
)
def test_any_spelling_of_a_box_reads_the_same(entry):
    assert read("geom", entry) == [["123456789012345678", 9, 1, 2.5, 3, 4]]


def test_older_spellings_of_types_and_activities_are_read():
    assert read("types", "- { id1: 123456789012345678, obj_type: PERSON }") == {
        "123456789012345678": "person"
    }
    assert read("types", "- { types: { id1: 1, cset3: { Bike: 0.2, person: 0.8 }, } }") == {"1": "person"}
    for name in ("act2: Riding", "act3: { Riding: 1.0 }"):
        text = (
            f"- {{ act: {{ {name}, timespan: [{{ tsr0: [3, 8] }}], actors: [{{ id1: 1 }}, {{ id1: 2 }}] }} }}"
        )
        assert read("activities", text) == [("1", "riding", 3, 8), ("2", "riding", 3, 8)]


def test_another_clips_types_and_a_single_training_clip_are_refused(actev_root):
    Path(TEST_CLIP("types")).write_text("- { id1: 1, obj_type: person }")
    with pytest.raises(UserError, match="the type of no track"):
        elma.actev().scenes("test")
    (actev_root / "train/VIRAT_S_000001.geom.yml").unlink()
    with pytest.raises(UserError, match="has one clip"):
        elma.actev().scenes("train")


def test_swapped_corners_and_repeated_rows_change_nothing(actev_root, kpf_files):
    expected = elma.actev().scenes("test")[0]
    Path(TEST_CLIP("geom")).write_text(kpf_files["geom"].replace("5 100 25 160", "25 160 5 100", 1) * 2)
    scene = elma.actev().scenes("test")[0]
    np.testing.assert_array_equal([scene.positions, scene.sizes], [expected.positions, expected.sizes])


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("geom", "- { meta: a }\n\n- { geom: { id1: 1, ts0: 2, g0: 1 2 3 4", "line 3"),
        ("geom", "- { geom: { id1: 1, ts0: 2, g0: 1 2 3 nan } }", "line 1"),
        ("geom", "- { geom: { id1: 1, ts0: 2, g0: 1 2 3 4 5 } }", "line 1"),
        ("geom", "<html>", "holds no boxes"),
        ("types", "- { types: { id1: 1 } }", "entry 1 needs"),
        ("types", "- &a { id1: 1, obj_type: x }\n- *a", "aliases"),
        ("types", "[" * 100, "over 20 levels"),
        ("activities", "- { act: { act2: a, actors: [{ id1: 1 }] } }", "entry 1 needs"),
        ("activities", "", "not a list"),
        ("activities", "- { act: ", "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_refused_with_its_cause(kind, text, message):
    with pytest.raises(UserError, match=message):
        read(kind, text)


@pytest.mark.realdata
def test_the_real_fragment_reads_as_a_yaml_parser_reads_it(public_data):
    clip, source = "VIRAT_S_000206_04_000710_000779", public_data / "virat"
    Path("data/actev/validate").mkdir(parents=True)
    geom = Path(shutil.copy(source / f"{clip}.reduced.geom.yml", f"data/actev/validate/{clip}.geom.yml"))
    shutil.copy(source / f"{clip}.types.yml", "data/actev/validate")
    boxes = [entry["geom"] for entry in yaml.safe_load(geom.read_text())]
    expected = [[str(box["id1"]), box["ts0"], *map(float, box["g0"].split())] for box in boxes]
    assert len(expected) == 91
    assert kpf.read_geom(geom).to_numpy().tolist() == expected

    people = [row for row in expected if row[0] in ("20", "25", "26", "27", "28", "35") and row[1] == 25]
    (scene,) = elma.actev().read("test")
    assert people
    assert scene.positions.tolist() == [[0.75 * (x1 + x2), 1.5 * y2] for _, _, x1, _, x2, y2 in people]
