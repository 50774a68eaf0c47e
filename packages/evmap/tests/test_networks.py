from pathlib import Path

import numpy as np
import pytest
import torch

from evmap.data.batch import Batch
from evmap.data.clip import Clip, Labels
from evmap.data.filming import benchmark_scale
from evmap.data.stream import Stream
from evmap.model import EvMap
from evmap.networks.memory import DualMemory
from trainkit.checkpoint import load_model

SCALE = benchmark_scale(71)


@pytest.fixture(params=["motion", "fourier"])
def model(request, trained):
    return load_model(trained[request.param], EvMap)


def estimates(model, *clips):
    """Return each clip's rows of all estimates, computed as one batch."""
    examples = [
        model.example(str(index), Clip(Stream.of(e), SCALE, labels))
        for index, (e, labels) in enumerate(clips)
    ]
    with torch.no_grad():
        found = {
            item.name: torch.stack(list(rows.values()), 1)
            for item, _, rows in model.timelines(Batch.of(examples))
        }
    return [found[str(index)] for index in range(len(clips))]


def test_a_prediction_depends_on_earlier_events_alone(model, events, shifted):
    cut_us = 40_000
    changed = shifted(events, np.where(events.t < cut_us, events.t, cut_us + (events.t - cut_us) // 2))
    (original,), (other,) = (estimates(model, (stream, Labels(80))) for stream in (events, changed))
    assert torch.equal(original[:10], other[:10])  # the tenth row is that of 40 ms
    assert not torch.equal(original[10], other[10])


def test_a_prediction_ignores_the_labels_the_length_and_the_rest_of_the_batch(model, events):
    (alone,) = estimates(model, (events, Labels(80, 4.0, 80)))
    _, shorter = estimates(model, (events[::3], Labels(72)), (events, Labels(40, 1.5, 40)))
    assert torch.allclose(shorter, alone[:10], rtol=1e-4, atol=1e-5)


def test_chunk_by_chunk_equals_the_whole_sequence(model, events):
    stream, ends, state = Stream.of(events), np.arange(4, 44, 4), None
    with torch.no_grad():
        whole, _ = model.estimate(stream, SCALE, ends)
        for end in ends:
            recent = Stream.of(events.between(1000 * (end - model.history_ticks), 1000 * end))
            last, state = model.estimate(recent, SCALE, np.array([end]), state)
    for name, values in whole.items():
        assert last[name].item() == pytest.approx(values[-1].item(), rel=1e-4)


def test_reading_in_pieces_changes_neither_outputs_nor_gradients(trained, events):
    model = load_model(trained["fourier"], EvMap)
    batch = Batch.of([model.example("", Clip(Stream.of(events), SCALE, Labels(ms))) for ms in (80, 44)])
    results = []
    for piecewise in (False, True):
        model.network.piecewise = piecewise
        raw = model(batch).raw
        results.append((raw, *torch.autograd.grad(raw.square().sum(), model.network.encoder.frequencies)))
    torch.testing.assert_close(*results)


def test_update_follows_equations_1_to_3():
    torch.manual_seed(0)
    core, x, read = DualMemory(1), torch.randn(1, 5, 32), torch.randn(2, 1, 5, 32)
    updated, gates = core.update(core.from_tokens(x), read)
    from_x, biases, from_short = (
        tensor.split(32)
        for tensor in (core.from_tokens.weight, core.from_tokens.bias, core.from_short.weight)
    )
    for memory in range(2):
        new, gate = (x @ from_x[k].T + biases[k] + read[0] @ from_short[k].T for k in (memory, 2 + memory))
        assert torch.allclose(gates[memory], gate.sigmoid(), atol=1e-6)
        expected = (1 - gate.sigmoid()) * read[memory] + gate.sigmoid() * new.tanh()
        assert torch.allclose(updated[memory], expected, atol=1e-5)


def test_an_empty_chunk_leaves_the_memories_as_they_were():
    core, tokens = DualMemory(1), torch.randn(1, 1, 3, 32)
    assert torch.equal(
        core(tokens, tokens, torch.zeros(1, 1, 3, dtype=torch.bool), None).memories, core.initial
    )


def test_the_paper_s_config_trains_with_table_1_s_13k_parameters(run):
    config = Path(__file__).parents[3] / "configs" / "evmap-paper.yaml"
    small = "--data.train 1 --data.val 1 --data.strengths [30] --trainer.max_epochs 1 --model.max_events 200"
    model = load_model(run(f"fit {small} --config", config) / "checkpoints" / "best.ckpt", EvMap)
    assert round(sum(parameter.numel() for parameter in model.parameters()), -3) == 13_000
    assert model.network.core.head.weight.abs().sum() > 0
