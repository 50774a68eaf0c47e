import itertools
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import swarmsim
from swarmsim import Boids, NetLogo, Vicsek, simulate

every_rule = pytest.mark.parametrize("rule", [rule() for rule in swarmsim.RULES.values()], ids=swarmsim.RULES)


@every_rule
def test_velocities_carry_the_agents_at_the_rules_speed(rule):
    run = simulate(rule.changed({"speed": 7}), agents=20, steps=30, world=5, wrap=True)
    assert run.positions.shape == run.velocities.shape == (31, 20, 2)
    assert_allclose(np.diff(run.unwrapped_positions(), axis=0), run.velocities[1:], atol=1e-9)
    assert np.linalg.norm(run.velocities[1:], axis=2).max() == pytest.approx(7)


@every_rule
@given(data=st.data(), wrap=st.booleans(), side=st.sampled_from([1e-12, 1.0, 50.0, 1e12]))
def test_any_accepted_parameters_keep_agents_finite_and_inside_the_world(rule, data, wrap, side):
    extremes = st.sampled_from([1e-12, 0.5, 200.0, 1e12])
    changes = {
        name: data.draw(extremes if name == "speed" else extremes | st.just(0)) for name in rule.parameters
    }
    run = simulate(rule.changed(changes), agents=12, steps=8, world=side, wrap=wrap)
    assert np.isfinite(run.velocities).all()
    assert ((run.positions >= 0) & (run.positions <= side)).all()


@every_rule
@pytest.mark.parametrize("velocity", [(0, 0), (0.6, 0.8)])
def test_coincident_agents_move_on_together(state, rule, velocity):
    rule = Vicsek(noise=0) if isinstance(rule, Vicsek) else rule
    run = simulate(rule, steps=5, start=state([(30, 30)] * 3, [velocity] * 3))
    assert_allclose(run.positions[-1], [run.positions[-1, 0]] * 3, atol=1e-6, equal_nan=False)


def test_agents_without_a_border_term_bounce_off_walls(state):
    run = simulate(NetLogo(), steps=1, start=state([(0.25, 9.5)], [(-0.6, 0.8)], world=10, wrap=False))
    assert_allclose(run.positions[1], [(0.35, 9.7)])
    assert_allclose(run.velocities[1], [(0.6, -0.8)])


@every_rule
@pytest.mark.compiled
def test_a_longer_run_extends_a_shorter_one_and_another_seed_differs(rule):
    short = simulate(rule, steps=10, seed=3)
    assert_array_equal(simulate(rule, steps=25, seed=3)[:11].positions, short.positions)
    assert not np.array_equal(simulate(rule, steps=10, seed=4).positions, short.positions)


@every_rule
@pytest.mark.parametrize("piece", [1, 7, 21, 50])
@pytest.mark.compiled
def test_pieces_join_into_the_whole_run(rule, piece):
    setting = {"agents": 30, "steps": 20, "seed": 2, "schedule": {7: {"speed": 0.5}, 9: rule}}
    pieces = list(swarmsim.stream(rule, piece=piece, **setting))
    joined, whole = swarmsim.concatenate(pieces), simulate(rule, **setting)
    assert max(map(len, pieces)) == min(piece, 21)
    assert_array_equal(joined.positions, whole.positions)
    assert joined.rules == whole.rules


def test_an_endless_stream_is_unaffected_by_what_is_done_to_its_pieces():
    pieces = swarmsim.stream(NetLogo(), piece=5)
    next(pieces).positions[:] = np.nan
    (third,) = itertools.islice(pieces, 1, 2)
    assert third.ticks.tolist() == [10, 11, 12, 13, 14]
    assert_array_equal(third.positions, simulate(NetLogo(), steps=14).positions[10:])


@pytest.mark.compiled
def test_a_schedule_switches_interaction_on_and_off_and_the_run_records_it():
    off = Boids().without_interaction()
    run = simulate(off, steps=600, wrap=True, schedule={450: off, 150: Boids()})
    turned = np.abs(np.diff(run.velocities, axis=0)).max(axis=(1, 2)) > 1e-9
    assert np.flatnonzero(turned).tolist() == list(range(150, 450))
    assert run.parameter("alignment_strength").tolist() == [0] * 150 + [0.3] * 300 + [0] * 151
    assert run[449:451].parameter("alignment_strength").tolist() == [0.3, 0]


def test_scheduled_changes_accumulate_and_may_widen_the_search():
    run = simulate(Boids(outer_radius=1), steps=4, schedule={1: {"outer_radius": 20}, 2: {"speed": 2}})
    expected = simulate(Boids(outer_radius=20, speed=2), steps=2, start=run[:3])
    assert_array_equal(run[2:].positions, expected.positions)


@pytest.mark.compiled
def test_a_run_continues_from_any_tick_into_a_future_that_depends_on_the_seed():
    past = simulate(NetLogo(), steps=60)
    first, again, other = (simulate(NetLogo(), steps=40, seed=s, start=past[:31]) for s in (1, 1, 2))
    assert_array_equal(first.positions[0], past.positions[30])
    assert_array_equal(first.positions, again.positions)
    assert not np.allclose(first.positions[-1], other.positions[-1])
    assert swarmsim.concatenate([past[:30], first]).ticks.tolist() == list(range(71))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.compiled
def test_many_runs_depend_on_their_seeds_alone(threads):
    rules, seeds = [NetLogo(turn) for turn in range(6)], [5, 3, 8, 1, 0, 2]
    runs = swarmsim.simulate_many(rules, seeds, 20, 100, threads=threads)
    for rule, seed, run in zip(rules, seeds, runs, strict=True):
        assert_array_equal(run.positions, simulate(rule, 20, 100, seed).positions)


def test_a_new_rule_needs_only_its_class(monkeypatch):
    monkeypatch.setitem(swarmsim.RULES, "statues", None)  # so that it is forgotten afterwards

    @dataclass(frozen=True)
    class Statues(swarmsim.Rule):
        speed: float = 1.0
        default_world = 3.0
        reach = 0.0

        def advance(self, grid, positions, velocities, rng):
            positions[1:], velocities[1:] = positions[0], 0

    run = simulate(swarmsim.rules.rule_named("statues", {}), steps=2)
    assert run.world == (3, 3)
    assert_array_equal(run.positions[2], run.positions[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate(NetLogo(), agents=0), "agents must be a whole number of at least 1, not 0"),
        (lambda: simulate(NetLogo(), agents=2**40), "agents must be at most"),
        (lambda: simulate(NetLogo(), steps=2.5), "steps must be a whole number"),
        (lambda: simulate(NetLogo(), seed=-1), "seed must be a whole number"),
        (lambda: simulate(NetLogo(), wrap="no"), "wrap must be True or False"),
        (lambda: NetLogo(vision=1.1e12), r"vision must be a number from 0 to 1e\+12"),
        (
            lambda: swarmsim.from_tracks(np.ones((1, 1, 2)), first_tick=2**53 + 1),
            "first_tick must be at most",
        ),
        (lambda: NetLogo(vision=-1), "vision must be a number from 0"),
        (lambda: Vicsek(noise=float("nan")), "noise must be a number .* not nan"),
        (lambda: Boids(speed=0), "speed must be a number from 1e-12"),
        (lambda: simulate(NetLogo(), world=float("inf")), "a side of the world"),
        (lambda: simulate(NetLogo(), world=(9, 9, 9)), "not defined in 3-D"),
        (lambda: simulate(Boids(), world=(9, 9, 9, 9)), "2 or 3 axes"),
        (lambda: simulate(NetLogo(), schedule={5: {"vison": 1}}), "no parameter 'vison'; choose from"),
        (lambda: simulate(NetLogo(), schedule={5: Boids()}), "must hold parameters or a NetLogo"),
        (lambda: simulate(NetLogo(), agents=5, start=simulate(NetLogo(), steps=0)), "keeps the agents"),
        (lambda: simulate(NetLogo(), start=simulate(NetLogo(), steps=0)[:0]), "at least one tick"),
        (lambda: swarmsim.stream(NetLogo(), piece=0), "piece must be"),
        (lambda: swarmsim.simulate_many([NetLogo()], [1, 2]), "1 rules for 2 seeds"),
        (lambda: swarmsim.concatenate([simulate(NetLogo(), steps=2)] * 2), "must start at tick 3"),
        (lambda: simulate(NetLogo(), steps=0).parameter("noise"), "no parameter 'noise'"),
        (lambda: swarmsim.Run(np.zeros((2, 3, 2)), np.zeros((2, 2, 2)), 5, True), "must both have the shape"),
        (lambda: swarmsim.Run(np.zeros((2, 3, 2)), np.zeros((2, 3, 2)), (5, 5, 5), True), "has 3 axes"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        swarmsim.polarization,
        swarmsim.rotation,
        swarmsim.nearest_neighbour_distance,
        swarmsim.measure,
        swarmsim.render,
        swarmsim.concatenate,
        lambda run: swarmsim.save("a.npz", run),
        lambda run: simulate(NetLogo(), start=run),
    ],
)
def test_bare_positions_are_pointed_to_from_tracks(call):
    with pytest.raises(TypeError, match="from_tracks, not ndarray"):
        call(np.ones((3, 2, 2)))


def test_setting_the_rule_between_steps_equals_a_schedule_and_keeps_later_changes():
    later = {4: NetLogo(9)}
    simulation = swarmsim.Simulation(NetLogo(), 9, world=9, schedule=later)
    pieces = [simulation.advance(1)[:-1]]
    simulation.rule = NetLogo(0)
    joined = swarmsim.concatenate([*pieces, simulation.advance(5)])
    assert joined.parameter("max_align_turn").tolist() == [3, 0, 0, 0, 9, 9, 9]
    assert_array_equal(
        joined.positions, simulate(NetLogo(), 9, 6, world=9, schedule={1: NetLogo(0)} | later).positions
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_keep_reduces_each_run(threads):
    assert swarmsim.simulate_many(NetLogo(), range(3), 2, 4, keep=len, threads=threads) == [5, 5, 5]


def test_a_rule_class_or_a_single_index_gets_an_example_of_the_right_form():
    with pytest.raises(TypeError, match=r"NetLogo\(\)"):
        simulate(NetLogo)
    with pytest.raises(TypeError, match=r"run\[10:11\]"):
        simulate(NetLogo(), steps=2)[1]


@pytest.mark.parametrize(
    ("position", "velocity"), [((np.nan, 1), (1, 0)), ((1, 1), (np.nan, 0)), ((99, 1), (1, 0))]
)
def test_a_start_with_a_lost_agent_is_refused(state, position, velocity):
    with pytest.raises(ValueError, match="agent 1 is"):
        simulate(NetLogo(), start=state([(2, 2), position], [(1, 0), velocity]))


def test_runs_too_large_for_memory_are_refused_with_a_remedy():
    with pytest.raises(MemoryError, match=r"GiB is free.*swarmsim\.stream"):
        simulate(NetLogo(), steps=10**12)
    with pytest.raises(MemoryError, match="keep="):
        swarmsim.simulate_many(NetLogo(), range(10**5), steps=10**5)


def test_importing_swarmsim_and_its_command_loads_no_heavy_library():
    heavy = "{'torch', 'lightning', 'agentpy', 'pandas', 'matplotlib', 'av', 'numba'}"
    code = f"import sys, swarmsim.commands; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
