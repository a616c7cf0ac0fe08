"""Forward attention for NVIDIA B200 and H100, as a PyTorch operator."""

from b200attn._attention import attention, attention_with_lse
from b200attn._library import UnsupportedError
from b200attn._routing import SdpaRouter
from b200attn._simulator import SimulationError, simulator_options

__all__ = ["SdpaRouter", "SimulationError", "UnsupportedError", "attention", "attention_with_lse", "simulator_options"]
