"""Opening ELMA's checkpoints of format 1, whose proposal was smaller and had no pair energy beside it."""

from typing import Any

import torch
from torch import Tensor, nn

from elma.networks.proposal import HEADS, Proposal

RENAMED = {"proposal.edge.0.": "proposal.edge.", "proposal.edge.2.": "proposal.message."}


def upgrade(checkpoint: dict[str, Any], model: nn.Module) -> None:
    """Rewrite a checkpoint's weights for a freshly built `model`, which then proposes the same futures.

    Whatever is new starts with no effect. A resumed run starts its optimiser's moments afresh.
    """
    stored, fresh = dict(checkpoint["state_dict"]), model.state_dict()
    if isinstance(model.proposal, Proposal) and "proposal.edge.0.weight" in stored:
        for part in ("weight", "bias"):
            for old, new in RENAMED.items():
                stored[new + part] = stored.pop(old + part)
            gate, messages = stored[f"proposal.message.{part}"].tensor_split([1])
            stored[f"proposal.message.{part}"] = torch.cat([gate] * HEADS + [messages])
            stored[f"proposal.head.1.{part}"] = _in_basis(stored[f"proposal.head.1.{part}"], model.proposal)
            for layer in ("proposal.query", "proposal.blocks.2.4", "pair_energy.strengths"):
                fresh[f"{layer}.{part}"] = torch.zeros_like(fresh[f"{layer}.{part}"])
        fresh["pair_energy.strengths.bias"] -= 8
        fresh["proposal.neighbours"] = torch.tensor(2**31)
        for layer in ("own", "edge", "message", "gathered"):
            for name in (f"proposal.{layer}.weight", f"proposal.{layer}.bias"):
                stored[name] = _padded(stored[name], fresh[name])
    checkpoint["state_dict"] = {name: stored.get(name, weights) for name, weights in fresh.items()}
    for optimizer in checkpoint.get("optimizer_states", []):
        optimizer["state"] = {}
        optimizer["param_groups"][0]["params"] = list(range(len(list(model.parameters()))))


def _padded(weights: Tensor, like: Tensor) -> Tensor:
    """Fill with zeros the new inputs and channels, which all come last."""
    ends = [extra for new, old in zip(like.shape, weights.shape, strict=True) for extra in (new - old, 0)]
    return nn.functional.pad(weights, ends[::-1])


def _in_basis(head: Tensor, proposal: Proposal) -> Tensor:
    """Turn the outputs that were each step's change of velocity into the same changes' mix of cosines."""
    changes, rest = head.tensor_split([proposal.splits[0]])
    changes = changes.unflatten(0, (-1, len(proposal.basis), 2))
    mix = torch.einsum("kt,sta...->sak...", proposal.basis.cpu().inverse(), changes.cpu())
    return torch.cat([mix.flatten(0, 2), rest.cpu()])
