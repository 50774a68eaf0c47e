"""Multiscale vision transformers (Fan et al., 2021; Li et al., 2022), from torchvision."""

from typing import ClassVar

from torch import Tensor, nn
from torchvision.models.video import mvit

from baselines.swarm.frames import FrameTask, Window, as_video
from baselines.swarm.windows import Size

SMALL_WIDTHS = (16, 32, 64)
KERNEL = [3, 3, 3]


def small_mvit(window: Window, outputs: int, v2: bool) -> mvit.MViT:
    """Return three stages of one block. Version 1 widens before a block that strides, and version 2 in it."""
    widths = (SMALL_WIDTHS[0], *SMALL_WIDTHS) if v2 else (*SMALL_WIDTHS, SMALL_WIDTHS[-1])
    blocks = []
    for stage in range(len(SMALL_WIDTHS)):
        stride_q = [1, 2, 2] if stage else [1, 1, 1] if v2 else []
        kernel_q, stride_kv = KERNEL if stride_q else [], [1, 8 >> stage, 8 >> stage]
        blocks.append(
            mvit.MSBlockConfig(2**stage, *widths[stage : stage + 2], kernel_q, KERNEL, stride_q, stride_kv)
        )
    return mvit.MViT(
        (window.side, window.side),
        window.frames,
        blocks,
        residual_pool=v2,
        residual_with_cls_embed=False,
        rel_pos_embed=v2,
        proj_after_attn=v2,
        dropout=0,
        num_classes=outputs,
    )


class GreyVideo(nn.Module):
    """Show grey windows to a network that takes colour."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor, counts: Tensor) -> Tensor:
        return self.network(as_video(frames, 3))


class MViT(FrameTask):
    """MViT-B 16×4, with 36,303,841 parameters for one output, or one of three blocks.

    Not confirmed: that this is the evMAP paper's "MoViT", which its citation and its count of 36.4 million
    suggest, and how often that predicts. We leave out the recipe's mixup and rescaling, which would change
    the labels.
    """

    title = "MViT"
    window_by_size: ClassVar[dict[Size, Window]] = {"paper": Window(16, 4, 224), "small": Window(4, 1, 64)}
    v2 = False

    def make_body(self, outputs: int) -> nn.Module:
        if self.size == "small":
            return GreyVideo(small_mvit(self.window, outputs, self.v2))
        return GreyVideo((mvit.mvit_v2_s if self.v2 else mvit.mvit_v1_b)(num_classes=outputs))


class MViTv2(MViT):
    """MViTv2-S 16×4, with 34,230,913 parameters for one output, or one of three blocks.

    Not confirmed: the same as for `MViT`. The evMAP paper calls it "MoViTv2" and counts 34.3 million.
    """

    title = "MViTv2"
    v2 = True
