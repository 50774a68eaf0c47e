import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml

import evmap
import swarmsim
from swarmbench import analysis, demo, oracle

CONFIGS = Path(__file__).parents[2] / "configs"


def test_the_demo_ends_with_both_results_beside_their_baselines_and_two_plots(capsys):
    sizes = {
        "evmap": {"train": 4, "val": 2, "test": 2},
        "elma": {"train_scenes": 4, "val_scenes": 2, "test_scenes": 2},
    }
    for name, data in sizes.items():
        config = yaml.safe_load((CONFIGS / f"{name}-demo.yaml").read_text())
        config["trainer"] = config.get("trainer", {}) | {"max_epochs": 1, "limit_train_batches": 2}
        Path(f"{name}-demo.yaml").write_text(yaml.dump(config | {"data": data}))
    demo.main(Path())
    results = capsys.readouterr().out.partition("== Results")[2]
    assert all(text in results for text in ("evMAP", "time only", "ELMA", "constant velocity"))
    plots = [Path(line.removeprefix("Plot: ")) for line in results.splitlines() if line.startswith("Plot: ")]
    assert [plot.is_file() for plot in plots] == [True, True]


def test_the_oracle_is_nearly_exact_just_before_convergence_and_always_looks_ahead():
    rule, rng = swarmsim.NetLogo(max_align_turn=5.0), np.random.default_rng(0)
    run = swarmsim.simulate(rule, steps=500, seed=3)
    truth = swarmsim.convergence_time(run)
    assert oracle.predict(run, rule, truth - 5, 16, rng) == pytest.approx(truth, abs=3)
    assert oracle.predict(run, rule, truth + 10, 4, rng) > truth + 10


def test_the_oracle_s_command_states_its_score_and_its_protocol(capsys):
    oracle.main(["--split", "val", "--sequences", "1", "--futures", "2", "--every", "200"])
    eot, protocol = capsys.readouterr().out.removeprefix("Oracle convergence EOT: ").split(" ", 1)
    assert 0 < float(eot) < 1
    assert "1 of the 149 val flocks, 2 futures every 200 ms" in protocol
    with pytest.raises(SystemExit):
        oracle.main(["--futures", "0"])


def printed_table(capsys):
    _, *lines = capsys.readouterr().out.splitlines()
    return [cells[1:] for line in lines if len(cells := re.split(r"\s{2,}", line.strip())) > 1]


def test_every_way_of_recording_a_flock_beats_the_best_constant(capsys, monkeypatch):
    # At this strength a flock aligns soon, and the constant, 2.5, is more than half off.
    monkeypatch.setattr(evmap, "flocks", partial(evmap.flocks, strengths=[5.5]))
    analysis.main(["--split", "val", "--sequences", "1"])
    errors = [float(cells[0]) for cells in printed_table(capsys)]
    assert len(errors) == 5
    assert max(errors) < 0.5


def test_the_polarization_of_rendered_tracks_is_near_their_own(capsys):
    swarmsim.save("flock.npz", swarmsim.simulate(swarmsim.NetLogo(5.0), steps=60, seed=3))
    analysis.main(["--sequences", "0", "--tracks", "flock.npz"])
    errors = [float(cells[0]) for cells in printed_table(capsys)]
    assert len(errors) == 2
    assert max(errors) < 0.1
