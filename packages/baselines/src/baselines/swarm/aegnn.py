"""AEGNN (Schaefer, Gehrig and Scaramuzza, 2022): spline convolutions on a graph of sampled events.

torch-geometric's own `SplineConv`, `radius_graph` and `voxel_grid` need a library that pip cannot install.
"""

import itertools
import warnings
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.swarm.windows import WindowTask
from evmap.augmentation import Symmetries
from evmap.data.batch import Example
from evmap.data.clip import Clip
from evmap.data.filming import SIDE
from evmap.data.stream import Stream
from evmap.networks.encoder import Observation
from evmap.networks.fourier import event_rows
from evmap.scale import Scale

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it still uses torch.jit.script
    from torch_geometric.data import Batch as Graphs
    from torch_geometric.nn import max_pool, max_pool_x
    from torch_geometric.utils import scatter, to_dense_batch

CHANNELS = (1, 8, 16, 16, 16, 32, 32, 32)
CORNERS = 8
CELL_PX = (16, 12)
GRID = 4


class Sampling(NamedTuple):
    """How a window becomes a graph. Lengths are pixels of a view that is `SIDE` wide and high."""

    ticks: int
    events: int
    px_per_tick: float
    radius: float
    neighbours: int


SAMPLINGS = {"paper": Sampling(32, 10_000, 0.5, 3, 32), "small": Sampling(4, 512, 1.0, 5, 6)}


class Neighbours(NamedTuple):
    """Each of N nodes' K neighbours (N, K), and their shares in each corner of the kernel (N, 8, K)."""

    sources: Tensor
    shares: Tensor


def radius_edges(positions: Tensor, graph: Tensor, radius: float, most: int) -> Tensor:
    """Link each node to its nearest others in the same graph. Edges (2, E) are sorted by their target."""
    points = np.column_stack([positions.cpu().numpy(), graph.cpu().numpy() * 1e4])
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    _, found = tree.query(points, most + 1, distance_upper_bound=radius)
    target, slot = np.nonzero((found < len(points)) & (found != np.arange(len(points))[:, None]))
    return torch.from_numpy(np.stack([found[target, slot], target])).to(positions.device)


def neighbours(edges: Tensor, positions: Tensor, reach: Tensor) -> Neighbours:
    """Weigh edges, sorted by target, for a kernel of size 2 that spans ± `reach` (one value, or one each)."""
    source, target = edges
    u = ((positions[source] - positions[target]) / (2 * reach) + 0.5).clamp(0, 1)
    x, y, t = torch.stack([1 - u.T, u.T], 1)
    trilinear = (x[:, None, None] * y[:, None] * t).reshape(CORNERS, -1).T
    shares, real = to_dense_batch(trilinear, target, batch_size=len(positions))
    sources = torch.zeros_like(real, dtype=torch.long).masked_scatter(real, source)
    return Neighbours(sources, shares.mT / real.sum(1).clamp(min=1)[:, None, None])


class SplineLayer(nn.Module):
    """A spline convolution with a root weight and a mean over neighbours, then ELU, then batch norm."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernel = nn.Linear(CORNERS * inputs, outputs, bias=False)
        self.root = nn.Linear(inputs, outputs)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor, around: Neighbours) -> Tensor:
        gathered = x.index_select(0, around.sources.flatten()).unflatten(0, around.sources.shape)
        return self.norm(F.elu(self.root(x) + self.kernel((around.shares @ gathered).flatten(1))))


def _cells(positions: Tensor, graph: Tensor, size: tuple[float, float]) -> Tensor:
    """Number the cells of a grid over each graph's view, whatever the time."""
    columns, rows = (int(np.ceil(SIDE / side)) for side in size)
    x, y = (positions[:, :2].clamp(max=SIDE - 0.5) / positions.new_tensor(size)).long().unbind(1)
    return (graph * rows + y) * columns + x


class AEGNNNetwork(nn.Module):
    """Five layers on events, two on pooled cells, and a linear head on a 4×4 grid."""

    def __init__(self, outputs: int, sampling: Sampling) -> None:
        super().__init__()
        self.sampling = sampling
        self.layers = nn.ModuleList(itertools.starmap(SplineLayer, itertools.pairwise(CHANNELS)))
        self.head = nn.Linear(GRID * GRID * CHANNELS[-1], outputs)
        nn.init.zeros_(self.head.weight)

    def forward(self, events: Tensor, counts: Tensor) -> Tensor:
        grid = self.head.weight.new_zeros(len(counts), self.head.in_features)
        if len(events):
            grid = self._grid(events.float(), torch.repeat_interleave(counts), len(counts))
        return self.head(grid / GRID**2)  # Adam moves all 512 weights of an output at once

    def _grid(self, events: Tensor, graph: Tensor, graphs: int) -> Tensor:
        ticks, _, px_per_tick, radius, most = self.sampling
        positions = events[:, [0, 1, 3]] * events.new_tensor([SIDE, SIDE, ticks * px_per_tick])
        edges = radius_edges(positions, graph, radius, most)
        around, layers = neighbours(edges, positions, events.new_tensor(radius)), self.layers
        x = layers[1](layers[0](events[:, 2:3], around), around)
        x = layers[4](x + layers[3](layers[2](x, around), around), around)

        fine = Graphs(x=x, edge_index=edges.flip(0), pos=positions, batch=graph)
        cells = max_pool(_cells(positions, graph, CELL_PX), fine)
        edges, positions, graph = cells.edge_index.flip(0), cells.pos, cells.batch
        # The kernel spans the longest offset of its own graph, so that no window depends on another.
        offsets, owner = (positions[edges[0]] - positions[edges[1]]).abs().amax(1), graph[edges[1]]
        around = neighbours(edges, positions, scatter(offsets, owner, 0, graphs, "max")[owner, None])
        x = cells.x + layers[6](layers[5](cells.x, around), around)
        places = _cells(positions, graph, (SIDE / GRID, SIDE / GRID))
        return max_pool_x(places, x, graph, graphs, size=GRID * GRID)[0].reshape(graphs, -1)


class AEGNN(WindowTask):
    """AEGNN's N-Cars network, with 29,841 parameters for one output, on 10,000 events or on 512.

    Each prediction builds a new graph, which costs more than the authors' asynchronous updates.

    Not confirmed: the evMAP paper gives only a parameter count, which fits this network with root weights
    and biases. The window, and the pixels that a tick counts for, are ours: the published 0.005 a
    millisecond would flatten time. We thin events evenly rather than at random, and keep the nearest
    neighbours.
    """

    title = "AEGNN"

    @property
    def history_ticks(self) -> int:
        return SAMPLINGS[self.size].ticks

    def make_body(self, outputs: int) -> nn.Module:
        return AEGNNNetwork(outputs, SAMPLINGS[self.size])

    def example(self, name: str, clip: Clip) -> Example:
        return self.unobserved(name, clip)

    def observe_source(self, source: Clip, ends: np.ndarray) -> Observation:
        return self.observe(source.stream, source.scale, ends)

    def observe(self, stream: Stream, scale: Scale, ends: np.ndarray) -> Observation:
        return event_rows(stream, scale, ends, self.history_ticks, SAMPLINGS[self.size].events)

    def augmented(self, features: Tensor, clip: Tensor, symmetries: Symmetries) -> Tensor:
        return symmetries.move_rows(features, clip)
