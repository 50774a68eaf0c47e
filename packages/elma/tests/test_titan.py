import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import elma
from elma.augment import augment
from elma.data.titan import KINDS, read_clip, read_ego
from trainkit.errors import UserError

reuses_its_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


SENSORS = "".join(
    f"{step / 10},clip_4/images/{6 * step:06d}.png,{step / 10},-0.75,{step / 10},0.075,\n"
    for step in range(1, 33)
)


def add_sensors(root, text=SENSORS):
    path = root / "dataset/imu_data/clip_4/synced_sensors.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def first_batch(data):
    return data.collate([data.dataset("test")[0]])


def read(text, encoding="utf-8"):
    Path("clip.csv").write_bytes(text.encode(encoding))
    return read_clip(Path("clip.csv")).reset_index(drop=True)


def test_a_person_and_a_car_with_one_number_are_two_agents_with_their_own_labels(titan_root):
    data = elma.titan()
    past = data.collate([data.dataset("test")[0]]).past
    assert past.positions[:, 0].tolist() == [[115.5, 540], [2750, 500]]
    doing = [{data.schema.classes[c] for c in agent.nonzero().flatten()} for agent in past.actions[:, 0]]
    assert ("atomic actions", "walking") in doing[0]
    assert doing[1] == {("motion status", "moving"), ("trunk open", "closed"), ("doors open", "closed")}
    assert past.labelled[:, 0].sum(1).tolist() == [6, 3]


@pytest.mark.parametrize(("clips", "lists"), [("titan_0_4", "."), ("anns", "splits"), (".", ".")])
def test_the_usual_folder_layouts_are_found(clips, lists, titan_root):
    for folder, source in ((clips, "titan_0_4/clip_4.csv"), (lists, "test_set.txt")):
        Path("elsewhere", folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(titan_root / "dataset" / source, Path("elsewhere", folder))
    assert len(elma.titan("elsewhere").scenes("test")[0].frame) == 64


@pytest.fixture
def clean(titan_csv):
    return read(titan_csv)


@reuses_its_folder
@given(
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n  \n"]),
    case=st.sampled_from([str, str.upper, str.title]),
    title=st.sampled_from(["", "\ufeff", "Clip 4, exported\n\n"]),
    cell=st.sampled_from(["{}", '"{}"', " {} "]),
    decimal_comma=st.booleans(),
)
def test_a_file_saved_another_way_reads_the_same(
    titan_csv, clean, separator, newline, case, title, cell, decimal_comma
):
    mark = ",5" if decimal_comma and separator != "," else ".5"
    rows = [
        [cell.format(value.replace(".5", mark)) for value in row.split(",")] for row in titan_csv.splitlines()
    ]
    saved = title + case(newline.join(separator.join(row) for row in rows))
    pd.testing.assert_frame_equal(read(saved), clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("obj_track_id", "id", "no column named 'obj_track_id'"),
        ("attributes.Age", "top", "two columns named 'top'"),
        (",2600,", ',"2,600",', "line 3: left is '2,600'"),
        (",500,", ",,", "line 2: top is ''"),
        ("000012.png", "000013.png", "line 4: frames is '000013.png'"),
        ("000006.png", "first", "line 2: frames is 'first'"),
        ("person", "dog", "line 2: label is 'dog'"),
        ("100.5", "100,5", "line 2: the row has 17 cells"),
    ],
)
def test_a_doubtful_cell_is_refused_with_its_line(old, new, message, titan_csv):
    with pytest.raises(UserError, match=re.escape(message)):
        read(titan_csv.replace(old, new))


@pytest.mark.parametrize(("old", "new"), [(",,,,", ",NA,NA,NA,"), ("none of", "none\xa0of")])
def test_another_spelling_of_a_cell_is_no_new_action(old, new, titan_csv):
    pd.testing.assert_frame_equal(read(titan_csv.replace(old, new)), read(titan_csv))


def test_another_encoding_is_refused_with_the_remedy(titan_csv):
    with pytest.raises(UserError, match="UTF-8"):
        read(titan_csv, "utf-16")


def test_the_first_of_two_boxes_for_one_agent_and_frame_is_kept_with_a_warning(titan_root, titan_csv, caplog):
    again = titan_csv.splitlines()[1].replace(",500,", ",900,")
    (titan_root / "dataset/titan_0_4/clip_4.csv").write_text(titan_csv + again)
    scene = elma.titan().scenes("test")[0]
    assert (len(scene.frame), scene.positions[0, 1]) == (64, 540)
    assert "clip_4: 1 rows repeat" in caplog.text


def test_ego_motion_is_a_cue_of_its_frame_and_is_marked_where_it_is_missing(titan_root):
    assert not first_batch(elma.titan()).past.cues[..., 3:].any()
    assert "Ego-motion is missing" in elma.titan().summary("test")
    add_sensors(titan_root)
    assert "Ego-motion" not in elma.titan().summary("test")
    add_sensors(titan_root, SENSORS.replace("000012.png,0.2,-0.75", "000012.png,0.2,"))
    known = [-np.log(2), np.log(2), 1]  # asinh(3/4) = ln 2
    np.testing.assert_allclose(first_batch(elma.titan()).past.cues[0, :3, 3:], [known, [0] * 3, known], 1e-6)


def test_a_mirror_image_turns_the_car_the_other_way(titan_root):
    add_sensors(titan_root)
    data = elma.titan()
    past = augment(data.collate([data.dataset("test")[0]] * 20), data.schema).past
    heading, (acceleration, yaw) = past.displacements()[::2, 0, 0].sign(), past.cues[::2, 0, 3:5].sign().T
    assert set(heading.tolist()) == {-1, 1}
    assert torch.equal(yaw, heading)
    assert (acceleration == -1).all()


def test_a_model_is_served_the_cues_that_it_names_and_refused_those_that_the_data_lacks(titan_root):
    add_sensors(titan_root)
    data = elma.titan()
    data.adopt(replace(data.schema, protocol=replace(data.protocol, cues=KINDS)))
    for batch in (first_batch(data), next(iter(data.predict_dataloader()))):
        assert batch.past.cues[:, 0].tolist() == [[1, 0, 0], [0, 1, 0]]
    with pytest.raises(UserError, match="trained on other data"):
        data.adopt(replace(data.schema, protocol=replace(data.protocol, cues=("weather",))))


@pytest.mark.parametrize(
    "saved",
    [
        SENSORS.replace(",\n", "\r\n\r\n"),
        "time,image,time,acceleration,time,yaw\n" + SENSORS.replace("/", "\\"),
        SENSORS.replace(",", ";").replace(".", ",").replace(",png", ".png"),
    ],
    ids=["six columns", "header", "decimal commas"],
)
def test_sensors_saved_another_way_read_the_same(saved, titan_root):
    expected = read_ego(add_sensors(titan_root))
    pd.testing.assert_frame_equal(read_ego(add_sensors(titan_root, saved)), expected)
