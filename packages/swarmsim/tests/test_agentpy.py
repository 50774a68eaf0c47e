import agentpy as ap
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swarmsim
from swarmsim.agentpy import FlockModel


@pytest.mark.parametrize("name", swarmsim.RULES)
def test_the_model_of_each_rule_reproduces_simulate(name):
    model = FlockModel({"rule": name, "speed": 0.5, "agents": 30, "steps": 20, "seed": 7})
    results = model.run(display=False)
    run = swarmsim.simulate(swarmsim.RULES[name](speed=0.5), 30, 20, 7)
    assert_array_equal(model.trajectory.positions, run.positions)
    assert_allclose(results.variables.FlockModel.polarization, swarmsim.polarization(run))
    assert results.reporters.rotation[0] == pytest.approx(swarmsim.rotation(run)[-1])


@pytest.mark.compiled
def test_an_experiment_sweeps_a_parameter_in_several_processes():
    sample = ap.Sample({"rule": "vicsek", "noise": ap.Values(0.1, 6.0), "steps": 200, "seed": 1})
    calm, noisy = ap.Experiment(FlockModel, sample).run(n_jobs=2, display=False).reporters.itertuples()
    assert calm.polarization > 0.9 > 0.3 > noisy.polarization
    assert calm.convergence_time < 150
    assert np.isnan(noisy.convergence_time)


def test_a_subclass_can_intervene_and_the_truth_is_recorded():
    class Hurried(FlockModel):
        extra_parameters = ("alarm",)

        def update(self):
            if self.t == self.p.alarm:
                self.p.speed = 3

    model = Hurried({"alarm": 2, "steps": 4})
    model.run(display=False)
    assert_allclose(np.linalg.norm(model.trajectory.velocities[:, 0], axis=1), [1, 1, 1, 3, 3])
    assert model.trajectory.parameter("speed").tolist() == [1, 1, 3, 3, 3]


def test_a_stopped_model_goes_on_where_it_was():
    model = FlockModel()
    model.run(steps=3, seed=5, display=False)
    model.run(steps=4, display=False)
    assert_array_equal(
        model.trajectory.positions, swarmsim.simulate(swarmsim.NetLogo(), steps=7, seed=5).positions
    )


@pytest.mark.parametrize("parameters", [{"max_allign_turn": 2}, {"rule": "birds"}])
def test_a_mistyped_parameter_is_refused_not_swept_in_vain(parameters):
    with pytest.raises(ValueError, match="choose from"):
        FlockModel(parameters).run(display=False)
