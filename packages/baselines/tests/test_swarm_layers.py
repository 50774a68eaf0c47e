import itertools

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from baselines.swarm.aegnn import SAMPLINGS, AEGNNNetwork, SplineLayer, neighbours, radius_edges
from baselines.swarm.eventformer import SingleMemory


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 5))
def test_a_spline_layer_equals_its_formula_over_the_nearest_nodes_of_the_same_graph(seed, nodes, most):
    torch.manual_seed(seed)
    positions, x = 4 * torch.rand(nodes, 3), torch.randn(nodes, 2)
    graph, layer = torch.randint(2, (nodes,)), SplineLayer(2, 3).eval()
    found = layer(x, neighbours(radius_edges(positions, graph, 3, most), positions, torch.tensor(3.0)))
    for i in range(nodes):
        distances = (positions - positions[i]).norm(dim=1)
        near = [j for j in distances.argsort() if j != i and graph[j] == graph[i] and distances[j] < 3][:most]
        total = layer.root(x[i])
        corners = zip(itertools.product((0, 1), repeat=3), layer.kernel.weight.split(2, 1), strict=True)
        for j, (corner, weight) in itertools.product(near, corners):
            u = (positions[j] - positions[i]) / 6 + 0.5
            total = total + torch.where(torch.tensor(corner) == 1, u, 1 - u).prod() * weight @ x[j] / len(
                near
            )
        torch.testing.assert_close(found[i], F.elu(total), rtol=1e-4, atol=1e-5)


def test_aegnn_s_answer_for_a_window_ignores_the_others_even_empty_ones():
    torch.manual_seed(0)
    network, events = AEGNNNetwork(1, SAMPLINGS["small"]).eval(), torch.rand(301, 5)
    torch.nn.init.normal_(network.head.weight)
    counts = torch.tensor([200, 0, 1, 100, 0])
    alone = [network(part, torch.tensor([len(part)])) for part in events.split(counts.tolist())]
    torch.testing.assert_close(network(events, counts), torch.cat(alone))


def test_eventformer_stores_an_erased_mix_and_skips_an_empty_chunk():
    torch.manual_seed(0)
    core, queries, values = SingleMemory(1), torch.randn(5, 32), torch.randn(5, 32)

    def block(q, s):
        return F.layer_norm(q + F.scaled_dot_product_attention(q, s, s), (32,))

    memory = core.initial[0, 0]
    core.erase.bias.data += 1
    states = core.recur(values, block(queries, memory))
    kept = (block(memory, states) + 1).sigmoid()
    tokens = (tensor.expand(1, 2, 5, 32) for tensor in (queries, values))
    found = core(*tokens, torch.tensor([[[True] * 5, [False] * 5]]), None).memories[0, 0]
    torch.testing.assert_close(found, kept * memory + (1 - kept) * block(memory, states))
