"""How the operator fits into PyTorch."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from b200attn import attention
from reference import assert_close, expected, inputs, normal


@pytest.mark.parametrize("name", ["forward", "forward_with_lse"])
def test_opcheck(any_device, name):
    q, k, v = normal(any_device, 2, 20, 3, 2).permute(2, 0, 3, 1, 4)
    mask = [torch.randn(2, 2, 20, device=any_device)] if name == "forward_with_lse" else []
    results = torch.library.opcheck(getattr(torch.ops.b200attn, name).default, (q, k, v, 0.1, 1, 0, *mask))
    assert set(results.values()) == {"SUCCESS"}


def test_a_tracer_sees_the_operator():
    graph = make_fx(lambda q, k, v: attention(q, k, v))(*inputs("cpu", q_len=2, kv_len=2)).graph
    assert torch.ops.b200attn.forward.default in [node.target for node in graph.nodes]


def test_the_raw_operator_checks_shapes():
    q, k, v = inputs("cpu")
    with pytest.raises(ValueError, match="do not fit together"):
        torch.ops.b200attn.forward(q, k, v[:, :, :9], 0.1, 0, 0)


def test_compiles_to_one_graph_for_any_length(any_device):
    def block(fused):
        q, k, v = fused.permute(2, 0, 3, 1, 4)
        return attention(q, k, v, k[:, :, None, :, 0], is_causal=True).transpose(1, 2).flatten(2) * 2

    backend = "inductor" if any_device == "cuda" else "aot_eager"  # Inductor's C++ takes long to build
    torch.compiler.reset()
    compiled = torch.compile(block, fullgraph=True, dynamic=True, backend=backend)
    for length, stance in ((40, "default"), (150, "fail_on_recompile")):
        fused = normal(any_device, 1, length, 3, 2)
        with torch.compiler.set_stance(stance):
            assert torch.equal(compiled(fused), block(fused))


def test_runs_on_the_current_stream(card):
    q, k, v = inputs(card)
    late_v = torch.zeros_like(v)
    attention(q, k, v)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        late_v.copy_(v)
        output = attention(q, k, late_v)
    torch.cuda.synchronize()
    assert_close(output, expected(q, k, v))


@pytest.mark.parametrize("q_len", [1, 70])
def test_a_graph_replays_with_new_values(card, q_len):
    static = inputs(card, q_len=q_len, kv_len=1000)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = attention(*static)
    for _ in range(2):
        for tensor, new in zip(static, inputs(card, q_len=q_len, kv_len=1000), strict=True):
            tensor.copy_(new)
        graph.replay()
        assert_close(output, expected(*static))


def test_works_from_a_fresh_thread(card):
    q, k, v = inputs(card)
    attention(q, k, v)  # leaves the allocator a block, so that the thread's first CUDA call is ours
    with ThreadPoolExecutor() as pool:
        assert_close(pool.submit(attention, q, k, v).result(), expected(q, k, v))
