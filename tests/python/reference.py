import torch


def normal(device, *shape):
    return torch.randn(*shape, 128, device=device).bfloat16()


def inputs(device, batch=1, heads=2, q_len=70, kv_len=150, kv_heads=None):
    kv = (batch, kv_heads or heads, kv_len)
    return normal(device, batch, heads, q_len), normal(device, *kv), normal(device, *kv)


def expected(q, k, v, **options):
    return torch.nn.functional.scaled_dot_product_attention(q.double(), k.double(), v.double(), **options)


def assert_close(output, wanted, dtype=torch.bfloat16):
    """Row by row, so that one wrong row cannot hide among many. NaN fails."""
    assert output.shape == wanted.shape
    assert output.dtype == dtype
    error = (output - wanted).norm(dim=-1)
    assert (error <= 1e-2 * wanted.norm(dim=-1)).all(), f"the worst row is off by {error.max():.3g}"
