import os

import pytest

import elma
from trainkit.errors import UserError


@pytest.mark.parametrize(
    ("name", "file", "megabytes"),
    [
        ("ethucy", "eth/test/biwi_eth.txt", 20),
        ("jaad", "annotations/video_0004.xml", 50),
        ("jaad", "split_ids/default/test.txt", 1),
        ("titan", "dataset/titan_0_4/clip_4.csv", 20),
        ("titan", "imu_data/clip_4/synced_sensors.csv", 20),
        ("actev", "validate/VIRAT_S_040000.geom.yml", 300),
        ("actev", "validate/VIRAT_S_040000.activities.yml", 20),
    ],
)
def test_a_file_past_its_limit_is_refused_unread(name, file, megabytes, request):
    path = request.getfixturevalue(f"{name}_root") / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, megabytes * 10**6 + 1)
    with pytest.raises(UserError, match=f"the limit for such a file is {megabytes} MB"):
        getattr(elma, name)().scenes("test")


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("ethucy", "https://github.com/StanfordASL/Trajectron-plus-plus"),
        ("jaad", "https://github.com/ykotseruba/JAAD"),
        ("titan", "https://usa.honda-ri.com/titan"),
        ("actev", "https://gitlab.kitware.com/viratdata/viratannotations"),
    ],
)
def test_a_missing_data_set_says_where_to_get_it(name, address):
    with pytest.raises(UserError, match=f"(?s)data/{name}.*{address}.*--data.root"):
        getattr(elma, name)().scenes("train")


@pytest.mark.parametrize(
    ("name", "file", "coordinate"),
    [
        ("ethucy", "eth/test/biwi_eth.txt", "2.25"),
        ("jaad", "annotations/video_0004.xml", "700.0"),
        ("titan", "dataset/titan_0_4/clip_4.csv", "2600"),
        ("actev", "validate/VIRAT_S_040000.geom.yml", "700"),
    ],
)
def test_a_coordinate_past_its_limit_is_refused(name, file, coordinate, request):
    path = request.getfixturevalue(f"{name}_root") / file
    path.write_text(path.read_text().replace(coordinate, "1e9", 1))
    with pytest.raises(UserError, match=path.name):
        getattr(elma, name)().scenes("test")
