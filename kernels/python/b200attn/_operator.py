"""torch.ops.b200attn.forward: the C API's call on [batch, head, length, 128] tensors."""

import ctypes

import torch

from b200attn import _library, _simulator

_ALIGNMENT = 16  # bytes: TMA's rule for addresses and strides


def _check(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> None:
    """The library sees only pointers, so what it is told about them must be true."""
    if any(t.dim() != 4 or t.dtype != torch.bfloat16 or t.device != q.device for t in (q, k, v)):
        raise ValueError("q, k and v must be 4-D bfloat16 tensors on one device")
    if k.shape != v.shape or k.size(0) != q.size(0) or k.size(3) != q.size(3):
        raise ValueError(f"the shapes of q, k and v do not fit together: {[tuple(t.shape) for t in (q, k, v)]}")


def _empty_output(q: torch.Tensor) -> torch.Tensor:
    """Heads and rows come in q's order, so that a caller who transposed q can transpose back and merge the heads."""
    batch, heads, rows, columns = q.shape
    if q.stride(1) < q.stride(2):
        return q.new_empty(batch, rows, heads, columns).transpose(1, 2)
    return q.new_empty(batch, heads, rows, columns)


def _readable_by_tma(tensor: torch.Tensor) -> torch.Tensor:
    batch, head, row, column = tensor.stride()
    batches, heads, rows, _ = tensor.shape
    used_strides = (batch if batches > 1 else 0) | (head if heads > 1 else 0) | (row if rows > 1 else 0)
    if column == 1 and (tensor.data_ptr() | used_strides * tensor.element_size()) % _ALIGNMENT == 0:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


@torch.library.custom_op("b200attn::forward", mutates_args=(), device_types=("cuda", "cpu"))
def forward(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, scale: float, causal: int, stage: int) -> torch.Tensor:
    _check(q, k, v)
    output = _empty_output(q)
    if output.numel() == 0 or k.size(2) == 0:
        return output.zero_()
    tensors = {"q": _readable_by_tma(q), "k": _readable_by_tma(k), "v": _readable_by_tma(v), "o": output}
    params = _library.Params(size=ctypes.sizeof(_library.Params), scale=scale, causal=causal, stage=stage)
    params.batch, params.heads, params.q_len, params.head_dim = q.shape
    params.kv_heads, params.kv_len = k.shape[1:3]
    for name, tensor in tensors.items():
        setattr(params, name, tensor.data_ptr())
        setattr(params, f"{name}_strides", tensor.stride()[:3])
    if q.is_cuda:
        device = q.get_device()
        with torch.cuda.device(device):
            params.stream = torch.cuda.current_stream(device).cuda_stream
            _library.forward(params)
    else:
        _simulator.forward(params, tensors)
    return output


@forward.register_fake
def _(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, scale: float, causal: int, stage: int) -> torch.Tensor:
    _check(q, k, v)
    return _empty_output(q)
