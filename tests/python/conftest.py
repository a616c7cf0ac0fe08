import pytest
import torch

import b200attn

SIMULATED = ["simulated-h100", "simulated-b200"]


def enter(target):
    """Yields the torch device on which tensors reach the target."""
    torch.manual_seed(0)
    if target == "card":
        if not torch.cuda.is_available():
            pytest.skip("PyTorch sees no GPU")
        yield "cuda"
    else:
        # Four SMs make persistent CTAs take several items even at these sizes.
        with b200attn.simulator_options("--device", target.removeprefix("simulated-"), "--strict", "--sms", "4"):
            yield "cpu"


@pytest.fixture(params=["card", *SIMULATED])
def device(request):
    """For tests of what the kernels compute."""
    yield from enter(request.param)


@pytest.fixture(params=["card", SIMULATED[0]])
def any_device(request):
    """For tests of the Python layer, where one simulated GPU is enough."""
    yield from enter(request.param)


@pytest.fixture
def card():
    yield from enter("card")
