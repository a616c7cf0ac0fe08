"""Gives an existing model our attention, without changing its code."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from b200attn._attention import attention
from b200attn._library import FEW_QUERIES, HEAD_DIMS, UnsupportedError
from b200attn._operator import DTYPES

_ITEM_ROWS = 256  # the queries that a pair of SMs takes at a time


def why_slower(batch_heads: int, q_len: int, head_dim: int, is_causal: bool, sm_count: int) -> str | None:
    """Why SDPA is the faster choice on a Hopper GPU, if it is. docs/hopper.md has the measurements."""
    if q_len <= FEW_QUERIES:
        return "SDPA is faster: one query at head size 64" if q_len == 1 and head_dim == 64 else None
    if q_len < 3 * _ITEM_ROWS and 0 < q_len % _ITEM_ROWS <= _ITEM_ROWS // 2:
        return "SDPA is faster: the queries leave much of a 256-row work item empty"
    one_item_each = batch_heads * math.ceil(q_len / _ITEM_ROWS) <= sm_count // 2
    if not is_causal and one_item_each:
        return "SDPA is faster: there are too few queries to keep the GPU busy"
    if is_causal and not one_item_each and head_dim == 64 and q_len <= 1024:
        return "SDPA is faster: short causal sequences at head size 64"
    return None


@functools.cache
def _hopper_sm_count(device: int) -> int | None:
    """None for other GPUs, on which nothing has been measured."""
    properties = torch.cuda.get_device_properties(device)
    return int(properties.multi_processor_count) if properties.major == 9 else None


def _refuse_if_slower(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **_: object,
) -> None:
    """Takes SDPA's arguments. Says nothing of a call that `attention` has a better reason to refuse."""
    if not query.is_cuda or query.is_nested or query.dim() < 2:
        return
    *leading, q_len, head_dim = query.shape
    if query.dtype not in DTYPES or head_dim not in HEAD_DIMS:
        return
    sm_count = _hopper_sm_count(query.get_device())
    if sm_count and (reason := why_slower(math.prod(leading), q_len, head_dim, is_causal, sm_count)):
        raise UnsupportedError(reason)


class SdpaRouter(TorchFunctionMode):
    """Inside `with router:`, SDPA calls go to `attention`, and on to SDPA if it refuses them. Both ways are counted.

    Shapes that SDPA is known to do faster on this GPU stay with it too, unless `every_call` is set or a stage is given.
    """

    def __init__(self, stage: int | None = None, *, every_call: bool = False) -> None:
        super().__init__()
        self.stage = stage
        self.every_call = every_call
        self.taken = 0
        self.fallbacks: Counter[str] = Counter()
        """Calls left to SDPA, by reason."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Iterable[type],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func is torch.nn.functional.scaled_dot_product_attention:
            try:
                if not self.every_call and self.stage is None:
                    _refuse_if_slower(*args, **kwargs)
                output = attention(*args, **kwargs, stage=self.stage)
            except UnsupportedError as refusal:
                self.fallbacks[refusal.reason] += 1
            else:
                self.taken += 1
                return output
        return func(*args, **kwargs)

    def summary(self) -> str:
        lines = [f"attention calls: {self.taken} on b200attn, {sum(self.fallbacks.values())} on SDPA"]
        lines += [f"{count:8}  {reason}" for reason, count in self.fallbacks.most_common()]
        return "\n".join(lines)
