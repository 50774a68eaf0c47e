"""SlowFast (Feichtenhofer et al., 2019): two 3-D ResNets, one wide on few frames and one thin on many."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from baselines.swarm.frames import FrameTask, Window, as_video
from baselines.swarm.windows import Size

ALPHA = 4  # fast frames for each slow one
EXPANSION = 4
SLOW_TIME_KERNELS = (1, 1, 3, 3)

Triple = tuple[int, int, int]


def _conv(inputs: int, outputs: int, kernel: Triple, stride: Triple = (1, 1, 1)) -> nn.Sequential:
    padding = kernel[0] // 2, kernel[1] // 2, kernel[2] // 2
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm3d(outputs)
    )


def _stem(inputs: int, width: int, time_kernel: int) -> nn.Sequential:
    pool = nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1))
    return nn.Sequential(_conv(inputs, width, (time_kernel, 7, 7), (1, 2, 2)), pool, nn.ReLU())


class Bottleneck(nn.Module):
    """A residual block that convolves in time, then in space, and starts as its shortcut alone."""

    def __init__(self, inputs: int, width: int, time_kernel: int, stride: int) -> None:
        super().__init__()
        outputs, strides = EXPANSION * width, (1, stride, stride)
        widen = _conv(width, outputs, (1, 1, 1))
        nn.init.zeros_(widen.get_parameter("1.weight"))
        self.branch = nn.Sequential(
            _conv(inputs, width, (time_kernel, 1, 1)),
            nn.ReLU(),
            _conv(width, width, (1, 3, 3), strides),
            nn.ReLU(),
            widen,
        )
        same = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if same else _conv(inputs, outputs, (1, 1, 1), strides)

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu()


def _stage(inputs: int, width: int, blocks: int, time_kernel: int, stride: int) -> nn.Sequential:
    rest = (Bottleneck(EXPANSION * width, width, time_kernel, 1) for _ in range(blocks - 1))
    return nn.Sequential(Bottleneck(inputs, width, time_kernel, stride), *rest)


class SlowFastNetwork(nn.Module):
    """Both pathways, with a lateral connection from fast to slow before every stage.

    Args:
        outputs: The number of outputs.
        depths: The blocks in each stage.
        slow: The width of the slow stem.
        fast: The width of the fast stem.
        channels: The colours of its input, over which the grey frames are repeated.
        dropout: The share of the pooled features that training drops.
    """

    def __init__(
        self, outputs: int, depths: Sequence[int], slow: int, fast: int, channels: int, dropout: float
    ) -> None:
        super().__init__()
        self.channels = channels
        self.slow_stem, self.fast_stem = _stem(channels, slow, 1), _stem(channels, fast, 5)
        self.laterals, self.slow, self.fast = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        slow_in, fast_in = slow, fast
        for stage, (blocks, time_kernel) in enumerate(zip(depths, SLOW_TIME_KERNELS, strict=False)):
            stride, factor = 2 if stage else 1, 2**stage
            self.laterals.append(_conv(fast_in, 2 * fast_in, (7, 1, 1), (ALPHA, 1, 1)).append(nn.ReLU()))
            self.slow.append(_stage(slow_in + 2 * fast_in, factor * slow, blocks, time_kernel, stride))
            self.fast.append(_stage(fast_in, factor * fast, blocks, 3, stride))
            slow_in, fast_in = EXPANSION * factor * slow, EXPANSION * factor * fast
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(slow_in + fast_in, outputs))
        nn.init.normal_(self.head.get_parameter("1.weight"), std=0.01)

    # In bfloat16 on a CPU, the gradient of a convolution over two frames now and then holds stray memory.
    @torch.autocast("cpu", enabled=False)
    def forward(self, frames: Tensor, counts: Tensor) -> Tensor:
        video, layout = as_video(frames, self.channels), torch.channels_last_3d
        slow = self.slow_stem(video[:, :, ALPHA - 1 :: ALPHA].clone(memory_format=layout))
        fast = self.fast_stem(video.clone(memory_format=layout))
        for lateral, slow_stage, fast_stage in zip(self.laterals, self.slow, self.fast, strict=True):
            slow, fast = slow_stage(torch.cat([slow, lateral(fast)], 1)), fast_stage(fast)
        return self.head(torch.cat([slow.mean((2, 3, 4)), fast.mean((2, 3, 4))], 1))


class SlowFast(FrameTask):
    """SlowFast 8×8 R50, with 33,646,793 parameters for one output, or a narrow, shallow one.

    Not confirmed: the evMAP paper names R50 but counts 53.0 million parameters, which is nearer an R101. It
    does not say how often it predicts. We train with AdamW, as for every swarm model, where SlowFast's own
    recipe has SGD.
    """

    title = "SlowFast"
    window_by_size: ClassVar[dict[Size, Window]] = {"paper": Window(32, 2, 224), "small": Window(8, 1, 64)}

    def make_body(self, outputs: int) -> nn.Module:
        if self.size == "paper":
            return SlowFastNetwork(outputs, (3, 4, 6, 3), slow=64, fast=8, channels=3, dropout=0.5)
        return SlowFastNetwork(outputs, (1, 1, 1), slow=8, fast=4, channels=1, dropout=0)
