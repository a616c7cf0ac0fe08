"""Gives an existing model our attention, without changing its code."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from b200attn._attention import attention
from b200attn._library import UnsupportedError


class SdpaRouter(TorchFunctionMode):
    """Inside `with router:`, SDPA calls go to `attention`, and on to SDPA if it refuses them. Both ways are counted."""

    def __init__(self, stage: int | None = None) -> None:
        super().__init__()
        self.stage = stage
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
