"""The calls that b200attn-bench times."""

import dataclasses

import torch

ARTICLE_SHAPES = ((8, 4096), (4, 8192), (2, 16384))  # batch, length
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16}


@dataclasses.dataclass(frozen=True)
class Shape:
    batch: int
    seq: int
    seq_kv: int
    heads: int = 16
    kv_heads: int = 16
    head_dim: int = 128
    dtype: str = "bf16"
    causal: bool = False
    padded: bool = False
    """Whether a boolean mask hides the last quarter of the keys."""
    deviation: int = 1
    """Of the scaled scores."""

    def __str__(self) -> str:
        parts = (
            (True, f"batch {self.batch}, {self.heads} heads"),
            (self.kv_heads != self.heads, f"{self.kv_heads} KV heads"),
            (True, f"length {self.seq}"),
            (self.seq_kv != self.seq, f"{self.seq_kv} keys"),
            (self.head_dim != 128, f"head size {self.head_dim}"),
            (self.dtype != "bf16", self.dtype),
            (self.causal, "causal"),
            (self.padded, "padding mask"),
            (self.deviation != 1, f"score deviation {self.deviation}"),
        )
        return ", ".join(text for shown, text in parts if shown)

    def flops(self) -> int:
        """Two products, each a multiplication and an addition for every score and element of a head."""
        diagonal = min(self.seq, self.seq_kv)
        seen_if_causal = diagonal * (diagonal + 1) // 2 + (self.seq - diagonal) * self.seq_kv
        return 4 * self.batch * self.heads * self.head_dim * (seen_if_causal if self.causal else self.seq * self.seq_kv)

    def make_inputs(self, layout: str) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor | None]:
        """Q, K, V and the mask, on the GPU."""

        def normal(heads: int, length: int) -> torch.Tensor:
            middle = (heads, length) if layout == "bhld" else (length, heads)
            tensor = torch.randn(self.batch, *middle, self.head_dim, device="cuda", dtype=DTYPES[self.dtype])
            return tensor if layout == "bhld" else tensor.transpose(1, 2)

        q = normal(self.heads, self.seq) * self.deviation
        k, v = (normal(self.kv_heads, self.seq_kv) for _ in range(2))
        visible = torch.arange(self.seq_kv, device="cuda") < self.seq_kv * 3 // 4
        return q, k, v, visible.repeat(self.batch, 1, 1, 1) if self.padded else None


SUITE = (
    *(Shape(batch, length, length) for batch, length in ARTICLE_SHAPES),
    Shape(8, 4096, 4096, causal=True),
    Shape(8, 4096, 4096, dtype="f16"),
    Shape(8, 4096, 4096, deviation=64),
    Shape(8, 4096, 4096, head_dim=64),
    Shape(8, 4096, 4096, head_dim=64, causal=True),
    Shape(64, 512, 512),
    Shape(64, 512, 512, causal=True),
    Shape(2, 6144, 128, heads=32, kv_heads=32),
    Shape(2, 6144, 1024, heads=32, kv_heads=32, padded=True),
    Shape(1, 1, 32768, heads=32, kv_heads=8),
    Shape(32, 1, 4096, heads=32, kv_heads=8),
    Shape(1, 64, 32768, heads=32, kv_heads=8),
    Shape(32, 128, 2048),
    Shape(1, 1024, 1024),
)
