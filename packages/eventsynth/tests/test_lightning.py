import lightning
import pytest
import torch
from torch.utils.data import DataLoader

from eventsynth import EventError, Events, write
from eventsynth.lightning import EventCamera, RecordingsDataModule


@pytest.fixture
def folder(tmp_path):
    for label, polarity in (("darkening", 0), ("lighting", 1)):
        for n, suffix in enumerate(["h5", "aedat4", "npy"]):
            write(
                tmp_path / label / f"{n}.{suffix}",
                Events([500, 600, 2500], [0, 1, 2], [0, 0, 1], [polarity] * 3, 4, 2),
            )
    return tmp_path


def test_windows_cover_every_recording_with_its_folder_s_label(folder):
    data = RecordingsDataModule(folder, window_us=1000, bins=2, batch_size=18)
    data.setup("predict")
    [batch] = data.predict_dataloader()
    assert batch["voxels"].shape == (18, 2, 2, 4)
    assert batch["voxels"].sum((1, 2, 3)).tolist() == pytest.approx([-2, 0, -1] * 3 + [2, 0, 1] * 3)
    assert [data.classes[label] for label in batch["label"]] == ["darkening"] * 9 + ["lighting"] * 9


def test_no_recording_is_in_two_splits(folder):
    data = RecordingsDataModule(folder, window_us=1000, val_fraction=0.3, test_fraction=0.1)
    data.setup("fit")
    loaders = (data.train_dataloader(), data.val_dataloader(), data.test_dataloader())
    splits = [{path for batch in loader for path in batch["path"]} for loader in loaders]
    assert [len(split) for split in splits] == [3, 2, 1]
    assert len(set.union(*splits)) == 6


def test_an_empty_folder_and_mixed_sizes_are_explained(folder):
    with pytest.raises(EventError, match="no event files"):
        RecordingsDataModule(folder / "absent").setup("fit")
    write(folder / "wide.h5", Events([0], [0], [0], [0], 9, 2))
    with pytest.raises(EventError, match="size="):
        RecordingsDataModule(folder).setup("fit")


@pytest.mark.filterwarnings("ignore")
def test_a_trainer_converts_batches_with_separate_noise_for_each_clip(tmp_path):
    clips = torch.full((4, 2, 3, 5, 6), 0.4)
    clips[:, 1, :, 2, 3] = 0.9
    camera = EventCamera(fps=10, white=1, sensor={"sigma_thres": 0.001})
    trainer = lightning.Trainer(
        accelerator="cpu", logger=False, enable_progress_bar=False, default_root_dir=tmp_path
    )
    streams = [events for batch in trainer.predict(camera, DataLoader(clips, 2)) for events in batch]
    # ln(0.9 / 0.4) = 0.81 is four thresholds.
    assert [(e.x.tolist(), e.y.tolist(), e.p.tolist()) for e in streams] == [([3] * 4, [2] * 4, [1] * 4)] * 4
    assert len({tuple(events.t) for events in streams}) == 4
