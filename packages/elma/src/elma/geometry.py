"""How near two moving agents come to each other."""

from torch import Tensor


def closest_approach(x: Tensor, y: Tensor) -> Tensor:
    """Return the least squared distance from the origin of the polylines with (T, ...) coordinates."""
    dx, dy = x.diff(dim=0, append=x[-1:]), y.diff(dim=0, append=y[-1:])
    # The distance is least at this share of each segment, so the share itself needs no gradient.
    share = (-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-12)).clamp(0, 1).detach()
    return (x.addcmul(share, dx).square() + y.addcmul(share, dy).square()).amin(0)
