from dataclasses import replace

import numpy as np
import pytest
import torch

import elma
from elma.augment import augment
from elma.batch import Tracks
from elma.data.windows import Windows
from elma.networks.agc_lstm import AgcLstm
from elma.networks.graph import Graph
from elma.networks.viewpoint import Viewpoint
from elma.networks.waypoints import Waypoints

EVERY_START = pytest.mark.parametrize("start", ["proposal", "noise"])


def batch_of(data, *indices):
    windows = data.dataset("train")
    return data.collate([windows[index] for index in indices])


def select(tracks, agents):
    return Tracks(**{name: tensor[agents] for name, tensor in vars(tracks).items()})


def energy_of(model, past, activity, mask=None):
    history = model.energy.observe(past, Viewpoint.of(past, model.schema))
    return model.energy(
        history, activity, torch.ones_like(activity[:, 0, :, 0]).bool() if mask is None else mask
    )


@EVERY_START
def test_nothing_after_the_last_observed_frame_changes_a_forecast(start, jaad_root, make_model):
    data = elma.jaad()
    model, windows = make_model(data, start=start), data.dataset("test")
    scene, cut = windows.scenes[0], windows.cuts[0]
    later = scene.frame > cut.frame
    rewritten = replace(
        scene,
        positions=scene.positions + np.float32(300) * later[:, None],
        sizes=scene.sizes + np.float32(50) * later[:, None],
        cues=np.where(later[:, None], 1 - scene.cues, scene.cues),
        labels=np.where(later[:, None], "", scene.labels),
        agent=np.where(later & (scene.agent == "b"), "newcomer", scene.agent),
    )
    tables = []
    for version in (scene, rewritten):
        torch.manual_seed(1)
        tables.append(model.predict_step(data.collate([Windows([version], [cut], data.schema)[0]]), 0))
    assert tables[0].equals(tables[1])


def test_the_order_of_agents_and_the_other_windows_change_no_energy_and_no_proposal(small_crowd, make_model):
    model, past = make_model(small_crowd), batch_of(small_crowd, 0, 15).past
    activity = torch.rand(len(past.window), 2, 3, 5)
    agents = (past.window == 0).nonzero().flatten().flip(0)
    alone = select(past, agents)
    torch.testing.assert_close(
        energy_of(model, alone, activity[agents]), energy_of(model, past, activity)[agents]
    )
    torch.testing.assert_close(model.forecast(alone)[1].positions, model.forecast(past)[1].positions[agents])


def test_a_neighbours_future_counts_unless_it_is_masked(small_crowd, make_model):
    model, past = make_model(small_crowd), batch_of(small_crowd, 0).past
    activity = torch.rand(len(past.window), 1, 3, 5)
    other, mask = activity.clone(), torch.ones(len(activity), 3).bool()
    other[0] += 1
    assert (energy_of(model, past, activity)[1:] != energy_of(model, past, other)[1:]).all()
    mask[0] = False
    assert torch.equal(energy_of(model, past, activity, mask), energy_of(model, past, other, mask))


def test_actions_depend_on_earlier_paths_only_as_in_equation_3(small_crowd, make_model):
    model, past = make_model(small_crowd), batch_of(small_crowd, 0).past
    torch.nn.init.zeros_(model.energy.path.readout.weight)
    activity = torch.rand(len(past.window), 1, 3, 5, requires_grad=True)
    energy_of(model, past, activity).sum().backward()
    assert activity.grad[:, :, :-1].ne(0).all()
    assert activity.grad[:, :, -1, :2].eq(0).all()


@pytest.mark.parametrize(
    ("links", "actions_see_paths", "paths_see_actions"),
    [("both", True, True), ("a", True, False), ("x", False, True), ("none", False, False)],
)
def test_each_ablation_cuts_its_own_link(
    links, actions_see_paths, paths_see_actions, small_crowd, make_model
):
    past = batch_of(small_crowd, 0).past

    def gradient(silenced):
        model = make_model(small_crowd, links=links)
        torch.nn.init.zeros_(getattr(model.energy, silenced).readout.weight)
        activity = torch.rand(len(past.window), 1, 3, 5, requires_grad=True)
        return torch.autograd.grad(energy_of(model, past, activity).sum(), activity)[0]

    assert gradient(silenced="path")[..., :2].any() == actions_see_paths
    assert gradient(silenced="action")[..., 2:].any() == paths_see_actions


@EVERY_START
@pytest.mark.parametrize("graph", [True, False])
def test_only_with_the_graph_does_a_neighbours_past_matter(start, graph, small_crowd, make_model):
    model, past = make_model(small_crowd, start=start, graph=graph), batch_of(small_crowd, 0).past
    moved = replace(past, positions=past.positions.clone())
    moved.positions[0] = past.positions[1] + 0.3
    before, after = (model.sample(tracks, 0)[0].positions[1:] for tracks in (past, moved))
    assert torch.equal(before, after) != graph


def test_the_order_of_agents_and_the_other_windows_do_not_change_the_sampled_futures_law(
    small_crowd, make_model
):
    model, past = make_model(small_crowd, step_size=0.03), batch_of(small_crowd, 0, 15).past
    agents = (past.window == 0).nonzero().flatten().flip(0)

    def draws(tracks, kept):
        """Forecast 200 copies of the windows at once."""
        count = len(tracks.window)
        copies = select(tracks, torch.arange(count).repeat(200))
        copies.window += 2 * torch.arange(200).repeat_interleave(count)
        return model.forecast(copies)[0].positions[:, :, -1].unflatten(0, (200, count))[:, kept]

    together, apart = draws(past, agents), draws(select(past, agents), slice(None))
    standard_error = ((together.var(0) + apart.var(0)) / 200).sqrt()
    assert ((together.mean(0) - apart.mean(0)).abs() < 4.5 * standard_error).all()


def test_turning_and_moving_a_ground_scene_does_the_same_to_its_proposal(small_crowd, make_model):
    model, past = make_model(small_crowd), batch_of(small_crowd, 0).past
    turn = torch.tensor([[0.6, 0.8], [-0.8, 0.6]])
    moved = model.forecast(replace(past, positions=past.positions @ turn + 7))[1].positions
    torch.testing.assert_close(moved, model.forecast(past)[1].positions @ turn + 7, atol=2e-3, rtol=0)


def test_a_newcomers_proposal_does_not_depend_on_its_side_of_the_origin(small_crowd, make_model):
    model, past = make_model(small_crowd), select(batch_of(small_crowd, 0).past, [0])
    past.present[:, :-1] = False
    east, west = (
        model.forecast(replace(past, positions=x * past.present[..., None].repeat(1, 1, 2)))[1].positions - x
        for x in (5.0, -5.0)
    )
    torch.testing.assert_close(east, west)


@EVERY_START
@pytest.mark.parametrize("agents", [1, 80])
def test_any_number_of_agents_gets_distinct_finite_futures(start, agents, small_crowd, make_model):
    past = select(batch_of(small_crowd, 0).past, [0] * agents)
    forecast = make_model(small_crowd, start=start).forecast(past)[0]
    assert forecast.positions.shape == (agents, 3, 12, 2)
    assert forecast.positions.isfinite().all()
    assert (forecast.positions[:, 0] != forecast.positions[:, 1]).all()


def test_contrastive_divergence_alone_teaches_a_chain_from_noise_to_find_the_future(small_crowd, make_model):
    model = make_model(small_crowd, start="noise", width=16, steps=10, stride=12)
    batch = batch_of(small_crowd, 0, 12, 24)

    def error():
        return (model.forecast(batch.past)[0].positions - batch.future.positions[:, None]).norm(dim=-1).mean()

    before, optimizer = error(), torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        model.losses(batch)["energy"].backward()
        optimizer.step()
    assert error() < 0.6 * before


@EVERY_START
def test_every_weight_gets_a_gradient(start, titan_root, make_model):
    data = elma.titan()
    model = make_model(data, start=start)
    sum(model.losses(batch_of(data, 0, 1)).values()).backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


def test_a_lone_agents_agc_lstm_is_torchs_lstm_times_its_attention():
    layer, reference = AgcLstm(4), torch.nn.LSTMCell(4, 4)
    torch.nn.init.zeros_(layer.attention.weight)
    torch.nn.init.zeros_(layer.attention.bias)
    in_torchs_order = torch.arange(16).view(4, 4)[[0, 1, 3, 2]].flatten()
    weight, bias = layer.own_gates.weight[in_torchs_order], layer.own_gates.bias[in_torchs_order]
    reference.load_state_dict(
        {"weight_ih": weight[:, :4], "weight_hh": weight[:, 4:], "bias_ih": bias, "bias_hh": 0 * bias}
    )
    nodes, hidden, cell = torch.randn(3, 1, 5, 4)
    result = layer(nodes, (hidden, cell), torch.ones(1, 1, 1), Graph.connect(torch.tensor([0])))
    expected = reference(nodes[0], (hidden[0], cell[0]))
    torch.testing.assert_close((result[0][0], result[1][0]), (1.5 * expected[0], expected[1]))


@pytest.mark.parametrize("stride", [1, 5, 20])
def test_a_straight_path_survives_the_waypoints(stride, small_crowd):
    view = Viewpoint.of(batch_of(small_crowd, 0).past, small_crowd.schema)
    offsets = torch.arange(1, 13)[:, None] * torch.randn(len(view.origin), 1, 1, 2)
    actions, waypoints = torch.full((len(offsets), 1, 12, 3), 0.25), Waypoints(12, stride)
    activity = waypoints.activity(view.origin[:, None, None] + offsets, actions, view)
    torch.testing.assert_close(waypoints.spread(activity, view), (offsets, actions))


def test_augmentation_zooms_boxes_and_keeps_a_steady_walk_steady(jaad_root):
    data = elma.jaad()
    batch = batch_of(data, *[0] * 20)
    changed = augment(batch, data.schema)
    # Pedestrian b moves 3 px to the left at every step, in a box 40 px wide.
    b = torch.tensor(batch.agent == "b")
    path = torch.cat([changed.past.positions, changed.future.positions], dim=1)[b, :, 0]
    mirrored = changed.key[b] % 2 == 1
    torch.testing.assert_close(path.diff(), path.diff()[:, :1].expand(-1, 29), atol=1e-3, rtol=0)
    assert torch.equal(path.diff()[:, 0] > 0, mirrored)
    # One zoom holds for the whole window: a and b stand as many box widths apart as before.
    a = torch.tensor(batch.agent == "a")
    widths = [
        (past.positions[a, -1, 0] - past.positions[b, -1, 0]).abs() / past.sizes[b, -1, 0]
        for past in (batch.past, changed.past)
    ]
    torch.testing.assert_close(*widths)
    assert changed.past.sizes[b, -1, 0].std() > 1
    assert 0 < mirrored.sum() < 20
