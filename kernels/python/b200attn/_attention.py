"""SDPA's conventions, on top of the operator."""

import math
from typing import Literal

import torch

from b200attn import _operator
from b200attn._library import GENERAL, HEAD_DIM, LAST_STAGE, UnsupportedError

_CAUSAL_CODES = {"top_left": 1, "bottom_right": 2}


def _refuse_unsupported(tensors: dict[str, torch.Tensor]) -> None:
    for name, tensor in tensors.items():
        if tensor.is_nested or tensor.layout != torch.strided:
            raise UnsupportedError(f"{name} is nested or sparse: only dense tensors are supported")
        if tensor.dim() < 2:
            raise ValueError(f"{name} has {tensor.dim()} dimensions: it must be [..., length, {HEAD_DIM}]")
        if tensor.dtype != torch.bfloat16:
            raise UnsupportedError(f"{name} is {tensor.dtype}: only torch.bfloat16 is supported")
        if tensor.size(-1) != HEAD_DIM:
            raise UnsupportedError(f"{name} has head size {tensor.size(-1)}: only {HEAD_DIM} is supported")
        if tensor.device.type not in ("cuda", "cpu", "meta"):
            raise UnsupportedError(f"{name} is on {tensor.device}: only CUDA and the simulator (CPU) are supported")
        if tensor.requires_grad and torch.is_grad_enabled():
            raise UnsupportedError(f"{name} requires a gradient: there is no backward pass, so use torch.no_grad()")


def _broadcast(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, enable_gqa: bool
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Views with the same batch dimensions and a dimension of heads."""
    q, k, v = (tensor if tensor.dim() > 2 else tensor[None] for tensor in (query, key, value))
    if k.size(-2) != v.size(-2):
        raise ValueError(f"key has length {k.size(-2)} and value {v.size(-2)}: they must be equal")
    if k.size(-3) != v.size(-3):
        raise UnsupportedError(f"key has {k.size(-3)} heads and value {v.size(-3)}: they must be equal")
    heads, kv_heads = q.size(-3), k.size(-3)
    if not enable_gqa and heads != kv_heads and heads != 1 and kv_heads != 1:
        raise ValueError(f"query has {heads} heads and key {kv_heads}: pass enable_gqa=True for grouped heads")
    if heads == 1 and not enable_gqa:
        heads = kv_heads
    batch = torch.broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])  # type: ignore[no-untyped-call]
    return q.expand(*batch, heads, -1, -1), k.expand(*batch, -1, -1, -1), v.expand(*batch, -1, -1, -1)


def attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    causal_alignment: Literal["top_left", "bottom_right"] = "top_left",
    stage: int | None = None,
) -> torch.Tensor:
    """`torch.nn.functional.scaled_dot_product_attention` for bfloat16 tensors of shape [..., heads, length, 128].

    CUDA tensors run on the current stream of a B200 or H100. CPU tensors run in the simulator.

    `causal_alignment="bottom_right"` lets the last query see the last key, as FlashAttention does.
    `stage`, from 1 to 18, picks a kernel of the ladder in place of the general one.

    Raises UnsupportedError, naming the argument, for masks, dropout, gradients, other dtypes, head sizes and GPUs.
    """
    if stage is not None and not 1 <= stage <= LAST_STAGE:
        raise ValueError(f"stage is {stage}: it must be from 1 to {LAST_STAGE}, or None for the general kernel")
    if causal_alignment not in _CAUSAL_CODES:
        raise ValueError(f"causal_alignment is {causal_alignment!r}: it must be 'top_left' or 'bottom_right'")
    if causal_alignment != "top_left" and not is_causal:
        raise ValueError("causal_alignment is given without is_causal=True")
    _refuse_unsupported({"query": query, "key": key, "value": value})
    if attn_mask is not None:
        raise UnsupportedError("attn_mask is given: the only supported mask is is_causal")
    if dropout_p != 0:
        raise UnsupportedError(f"dropout_p is {dropout_p}: dropout is not supported")
    if not query.device == key.device == value.device:
        raise ValueError(f"query, key and value are on {query.device}, {key.device} and {value.device}: pick one")

    options = (
        HEAD_DIM**-0.5 if scale is None else scale,
        _CAUSAL_CODES[causal_alignment] if is_causal else 0,
        GENERAL if stage is None else stage,
    )
    output: torch.Tensor
    if query.dim() == 4 and key.shape == value.shape and query.shape[:-2] == key.shape[:-2]:
        output = _operator.forward(query, key, value, *options)  # the usual call, spared the views below
        return output
    q, k, v = _broadcast(query, key, value, enable_gqa)
    batch = math.prod(q.shape[:-3])
    output = _operator.forward(*(tensor.reshape(batch, *tensor.shape[-3:]) for tensor in (q, k, v)), *options)
    has_heads = max(query.dim(), key.dim(), value.dim()) > 2
    return output.view(q.shape if has_heads else query.shape)
