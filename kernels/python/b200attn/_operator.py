"""torch.ops.b200attn.forward and forward_with_lse: the C API's call on [batch, head, length, head size] tensors."""

import torch

from b200attn import _library, _simulator

DTYPES = {torch.bfloat16: 0, torch.float16: 1}  # to b200attn_dtype
MASK_DTYPES = {**DTYPES, torch.float32: 2, torch.bool: 3}
_ALIGNMENT = 16  # bytes: TMA's rule for addresses and strides


def _check(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, key_mask: torch.Tensor | None) -> None:
    """The library sees only pointers, so what it is told about them must be true."""
    q_shape, k_shape = q.shape, k.shape
    alike = q.dtype == k.dtype == v.dtype and q.device == k.device == v.device
    if not (alike and len(q_shape) == len(k_shape) == 4 and q.dtype in DTYPES):
        raise ValueError("q, k and v must be 4-D tensors on one device, all bfloat16 or all float16")
    if k_shape != v.shape or k_shape[0] != q_shape[0] or k_shape[3] != q_shape[3]:
        raise ValueError(f"the shapes of q, k and v do not fit together: {[tuple(t.shape) for t in (q, k, v)]}")
    if key_mask is None:
        return
    if key_mask.shape != (*q_shape[:2], k_shape[2]) or key_mask.dtype not in MASK_DTYPES or key_mask.device != q.device:
        raise ValueError("key_mask must be [batch, heads, keys] on q's device: bool, bfloat16, float16 or float32")


def _empty_output(q: torch.Tensor) -> torch.Tensor:
    """Heads and rows come in q's order, so that a caller who transposed q can transpose back and merge the heads."""
    batch, heads, rows, columns = q.shape
    if q.stride(1) < q.stride(2):
        return q.new_empty_strided(q.shape, (rows * heads * columns, columns, heads * columns, 1))
    return q.new_empty(batch, heads, rows, columns)


def _empty_lse(q: torch.Tensor) -> torch.Tensor:
    return q.new_empty(q.shape[:3], dtype=torch.float32)


def _readable_by_tma(tensor: torch.Tensor) -> torch.Tensor:
    batch, head, row, column = tensor.stride()
    batches, heads, rows, _ = tensor.shape
    used_strides = (batch if batches > 1 else 0) | (head if heads > 1 else 0) | (row if rows > 1 else 0)
    if column == 1 and (tensor.data_ptr() | used_strides * 2) % _ALIGNMENT == 0:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def _launch(fields: tuple[int | float, ...], q: torch.Tensor) -> None:
    """`fields` are all of b200attn_params but the workspace."""
    params = _library.PARAMS.pack(*fields, 0, 0)
    if q.size(2) <= _library.FEW_QUERIES and (size := _library.workspace_size(params)):
        workspace = q.new_empty(size, dtype=torch.uint8)  # the allocator reuses it only later on the same stream
        params = _library.PARAMS.pack(*fields, workspace.data_ptr(), size)
    _library.forward(params)


def _run(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    scale: float,
    causal: int,
    stage: int,
    key_mask: torch.Tensor | None,
    lse: torch.Tensor | None,
) -> torch.Tensor:
    output = _empty_output(q)
    batch, heads, q_len, head_dim = q.shape
    _, kv_heads, kv_len, _ = k.shape
    if batch * heads * q_len * kv_len == 0:
        if lse is not None:
            lse.fill_(-torch.inf)
        return output.zero_()
    q, k, v = _readable_by_tma(q), _readable_by_tma(k), _readable_by_tma(v)
    mask_fields: tuple[int, ...] = (0, 0, 0, 0)
    if key_mask is not None:
        key_mask = key_mask if key_mask.stride(2) == 1 else key_mask.contiguous()
        mask_fields = (key_mask.data_ptr(), *key_mask.stride()[:2], MASK_DTYPES[key_mask.dtype])
    device = q.get_device()
    fields = (
        _library.PARAMS.size,
        *(q.data_ptr(), k.data_ptr(), v.data_ptr(), output.data_ptr()),
        *(q.stride()[:3] + k.stride()[:3] + v.stride()[:3] + output.stride()[:3]),
        *(batch, heads, kv_heads, q_len, kv_len, head_dim),
        *(scale, DTYPES[q.dtype], causal, stage),
        torch._C._cuda_getCurrentRawStream(device) if q.is_cuda else 0,  # torch.cuda.current_stream is far slower
        *mask_fields,
        0 if lse is None else lse.data_ptr(),
    )
    if not q.is_cuda:
        tensors = {"q": q, "k": k, "v": v, "o": output, "key_mask": key_mask, "lse": lse}
        given = {name: tensor for name, tensor in tensors.items() if tensor is not None}
        _simulator.forward(_library.PARAMS.pack(*fields, 0, 0), given)
    elif device == torch.cuda.current_device():
        _launch(fields, q)
    else:
        with torch.cuda.device(device):
            _launch(fields, q)
    return output


def _forward(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    scale: float,
    causal: int,
    stage: int,
    key_mask: torch.Tensor | None = None,
) -> torch.Tensor:
    _check(q, k, v, key_mask)
    return _run(q, k, v, scale, causal, stage, key_mask, None)


def _forward_with_lse(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    scale: float,
    causal: int,
    stage: int,
    key_mask: torch.Tensor | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    _check(q, k, v, key_mask)
    lse = _empty_lse(q)
    return _run(q, k, v, scale, causal, stage, key_mask, lse), lse


def _fake(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    scale: float,
    causal: int,
    stage: int,
    key_mask: torch.Tensor | None = None,
) -> torch.Tensor:
    _check(q, k, v, key_mask)
    return _empty_output(q)


# Not torch.library.custom_op, whose Python wrappers cost more host time than all of the above.
_ARGUMENTS = "(Tensor q, Tensor k, Tensor v, float scale, int causal, int stage, Tensor? key_mask=None)"
_operators = torch.library.Library("b200attn", "DEF")  # type: ignore[no-untyped-call]
for _name, _result, _real in (
    ("forward", "Tensor", _forward),
    ("forward_with_lse", "(Tensor, Tensor)", _forward_with_lse),
):
    torch.library.define(
        f"b200attn::{_name}", f"{_ARGUMENTS} -> {_result}", lib=_operators, tags=[torch.Tag.pt2_compliant_tag]
    )
    for _device in ("CUDA", "CPU"):
        _operators.impl(_name, _real, _device)  # type: ignore[no-untyped-call]
torch.library.register_fake("b200attn::forward", _fake)
torch.library.register_fake("b200attn::forward_with_lse", lambda q, *rest: (_fake(q, *rest), _empty_lse(q)))

forward_with_lse = torch.ops.b200attn.forward_with_lse.default


def forward(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    scale: float,
    causal: int,
    stage: int,
    key_mask: torch.Tensor | None,
) -> torch.Tensor:
    """For checked arguments. Skips PyTorch's dispatcher, a third of the host time, unless anything is tracing."""
    if (
        not torch.compiler.is_compiling()
        and type(q) is type(k) is type(v) is torch.Tensor
        and (key_mask is None or type(key_mask) is torch.Tensor)
        and not (q.is_meta or torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active())
        and not torch._C._get_tracing_state()
    ):
        return _run(q, k, v, scale, causal, stage, key_mask, None)
    output: torch.Tensor = torch.ops.b200attn.forward.default(q, k, v, scale, causal, stage, key_mask)
    return output
