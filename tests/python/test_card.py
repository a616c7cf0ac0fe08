"""Sizes that are too large to simulate."""

import pytest
import torch

from b200attn import attention
from reference import assert_close, expected, inputs, normal


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("kv_len", [1, 9, 127, 128, 129, 255, 257, 503, 640, 1400])
def test_many_items_for_each_cta(card, kv_len, causal):
    for q_len, heads in ((1, 3), (129, 100), (1001, 80)):
        q, k, v = inputs(card, 2, heads, q_len, kv_len)
        assert_close(attention(q, k, v, is_causal=causal), expected(q, k, v, is_causal=causal))


@pytest.mark.parametrize("gain", [8, 32, 64])
def test_large_scores(card, gain):
    q, k, v = inputs(card, 2, 40, 600, 1500)
    assert_close(attention(q, k * gain, v), expected(q, k * gain, v))


def test_repeated_runs_give_the_same_bits(card):
    q, k, v = inputs(card, 4, 16, 3000, 3000)
    k *= 4
    first = attention(q, k, v, is_causal=True)
    assert all(torch.equal(attention(q, k, v, is_causal=True), first) for _ in range(300))


def test_offsets_past_32_bits(card):
    storage = torch.empty(2**32 + 2**20, dtype=torch.bfloat16, device=card)
    views = storage.as_strided((3, 3, 1, 200, 128), (200 * 128, 2**31, 128, 128, 1))
    views.copy_(normal(card, 3, 3, 1, 200))
    assert_close(attention(*views), expected(*views))


@pytest.mark.parametrize("q_len", [9, 17])
def test_four_million_keys(card, q_len):
    q, k, v = inputs(card, 1, 1, q_len, 2**22)
    assert_close(attention(q, k, v), expected(q, k, v))
