"""Times b200attn beside SDPA's back ends, and FlashAttention-4 if it is installed, on this machine's GPU."""

import argparse
import dataclasses
import functools
import json
import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Sequence

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from b200attn import attention
from b200attn._arguments import output_file, positive_int, stage_number
from b200attn._library import HEAD_DIM, LAST_STAGE

ARTICLE_SHAPES = ((8, 4096), (4, 8192), (2, 16384))  # batch, length
LARGEST_ERROR = 1e-2  # relative L2; BF16 attention is near 2.3e-3
GENERAL = "b200attn"
CUDNN = "SDPA cuDNN"
FLASH_ATTENTION_4 = "FlashAttention-4"

Kernel = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]
Call = Callable[[], torch.Tensor]


@dataclasses.dataclass
class Result:
    kernel: str
    skipped: str | None = None
    """Why it could not run."""
    rel_l2: float | None = None
    """None when it was skipped, or when the output was not finite."""
    tflops: list[float] = dataclasses.field(default_factory=list)
    """One figure for each round; none if the result was wrong."""

    @property
    def correct(self) -> bool:
        return self.rel_l2 is not None and self.rel_l2 <= LARGEST_ERROR


def kernels(stages: Sequence[int], causal: bool) -> dict[str, Kernel]:
    def sdpa(backend: SDPBackend, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    def flash_attention_4(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        from flash_attn.cute import flash_attn_func

        result = flash_attn_func(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), causal=causal)
        output: torch.Tensor = result[0] if isinstance(result, tuple) else result
        return output.transpose(1, 2)

    return {
        **{f"stage {stage}": functools.partial(attention, is_causal=causal, stage=stage) for stage in stages},
        GENERAL: functools.partial(attention, is_causal=causal),
        CUDNN: functools.partial(sdpa, SDPBackend.CUDNN_ATTENTION),
        "SDPA flash": functools.partial(sdpa, SDPBackend.FLASH_ATTENTION),
        "SDPA efficient": functools.partial(sdpa, SDPBackend.EFFICIENT_ATTENTION),
        FLASH_ATTENTION_4: flash_attention_4,
    }


def verify(calls: dict[str, Call], q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> list[Result]:
    """Compares rows spread over every head with float64."""
    rows = torch.linspace(0, q.size(2) - 1, min(q.size(2), 67), device=q.device).long()
    scores = q[:, :, rows].double() @ k.double().mT / math.sqrt(HEAD_DIM)
    if causal:
        scores.masked_fill_(torch.arange(k.size(2), device=q.device) > rows[:, None], -math.inf)
    expected = scores.softmax(-1) @ v.double()

    def check(name: str, call: Call) -> Result:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # SDPA warns about every back end that it was told not to use
                output = call()
        except (ImportError, RuntimeError, AssertionError) as refusal:
            return Result(name, skipped=str(refusal).partition("\n")[0] or type(refusal).__name__)
        error = float((output[:, :, rows] - expected).norm() / expected.norm())
        return Result(name, rel_l2=error if math.isfinite(error) else None)

    return [check(name, call) for name, call in calls.items()]


def seconds_per_call(call: Call, count: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
    call()  # keeps the GPU busy while the first timed call is being launched
    start.record()
    for _ in range(count):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000 / count


def time_in_turn(
    calls: dict[str, Call],
    rounds: int,
    seconds: float,
    rest: float,
    timer: Callable[[Call, int], float] = seconds_per_call,
) -> dict[str, list[float]]:
    """Seconds per call in each round. The order reverses every round, so that none always gets the cooler card."""
    counts = {name: max(1, round(seconds / timer(call, 2))) for name, call in calls.items()}
    times: dict[str, list[float]] = {name: [] for name in calls}
    for index in range(rounds):
        for name in reversed(calls) if index % 2 else calls:
            if rest:
                time.sleep(rest)
            else:
                timer(calls[name], counts[name] // 2 + 1)  # lets the clock settle at this kernel's power draw
            times[name].append(timer(calls[name], counts[name]))
    return times


def table(results: Sequence[Result]) -> str:
    medians = {result.kernel: statistics.median(result.tflops) for result in results if result.tflops}
    baselines = [name for name in (CUDNN, FLASH_ATTENTION_4) if name in medians]
    lines = [
        f"  {'kernel':18}{'TFLOP/s':>8}{'range':>13}{'rel. L2':>10}" + "".join(f"{'of ' + b:>21}" for b in baselines)
    ]
    for result in results:
        if result.skipped:
            cells = f"skipped: {result.skipped}"
        elif not result.correct:
            cells = f"WRONG, so not timed: relative L2 error {result.rel_l2 or math.nan:.1e}"
        else:
            median, spread = medians[result.kernel], f"{min(result.tflops):.0f}-{max(result.tflops):.0f}"
            cells = f"{median:8.0f}{spread:>13}{result.rel_l2:10.1e}"
            cells += "".join(f"{median / medians[name]:21.1%}" for name in baselines)
        lines.append(f"  {result.kernel:18}{cells}")
    return "\n".join(lines)


def measure(options: argparse.Namespace, batch: int, length: int) -> list[Result]:
    shape = (
        (batch, options.heads, length, HEAD_DIM)
        if options.layout == "bhld"
        else (batch, length, options.heads, HEAD_DIM)
    )
    q, k, v = (torch.randn(shape, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    if options.layout == "blhd":
        q, k, v = (tensor.transpose(1, 2) for tensor in (q, k, v))
    stages = range(1, LAST_STAGE + 1) if options.ladder else options.stage
    calls: dict[str, Call] = {
        name: functools.partial(kernel, q, k, v) for name, kernel in kernels(stages, options.causal).items()
    }
    results = verify(calls, q, k, v, options.causal)
    correct = {result.kernel: calls[result.kernel] for result in results if result.correct}
    times = time_in_turn(correct, options.rounds, options.milliseconds / 1000, options.rest / 1000)
    flops = 4 * batch * options.heads * length**2 * HEAD_DIM / (2 if options.causal else 1)
    for result in results:
        result.tflops = [flops / seconds / 1e12 for seconds in times.get(result.kernel, [])]
    return results


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="b200attn-bench", description=__doc__)
    add = parser.add_argument
    add("--seq", type=positive_int, help="one sequence length, in place of the article's three shapes")
    add("--batch", type=positive_int, help="default: 32768 tokens in all")
    add("--heads", type=positive_int, default=16, help="default: %(default)s")
    add("--causal", action="store_true", help="a causal mask, counted as half the work")
    add("--layout", choices=("bhld", "blhd"), default="bhld", help="order in memory (default: %(default)s)")
    add("--stage", type=stage_number, nargs="+", default=[], metavar="N", help="also these stages (B200 only)")
    add("--ladder", action="store_true", help="also every stage (B200 only)")
    add("--rounds", type=positive_int, default=6, help="samples of each kernel (default: %(default)s)")
    add("--milliseconds", type=positive_int, default=250, help="length of a sample (default: %(default)s)")
    add("--rest", type=positive_int, default=0, metavar="MS", help="idle before each sample, to time bursts")
    add("--json", type=output_file, metavar="FILE", help="also write the results here")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    if not torch.cuda.is_available():
        print("b200attn-bench: PyTorch sees no GPU. For estimates without one, run `./lab bench`.", file=sys.stderr)
        return 2
    shapes = [(max(1, 32768 // options.seq), options.seq)] if options.seq else ARTICLE_SHAPES
    device = torch.cuda.get_device_name()
    cudnn = torch.backends.cudnn.version()  # type: ignore[no-untyped-call]
    print(f"Measured on {device}, PyTorch {torch.__version__}, cuDNN {cudnn}: medians of {options.rounds} rounds")
    report = []
    status = 0
    for default_batch, length in shapes:
        batch = options.batch or default_batch
        results = measure(options, batch, length)
        mask = ", causal" if options.causal else ""
        print(f"\nbatch {batch}, {options.heads} heads, length {length}, {options.layout}{mask}\n{table(results)}")
        report.append({"batch": batch, "seq": length, "results": [dataclasses.asdict(result) for result in results]})
        if any(not result.correct and (not result.skipped or result.kernel == GENERAL) for result in results):
            status = 1
    if options.json:
        settings = {name: getattr(options, name) for name in ("heads", "causal", "layout", "milliseconds", "rest")}
        document = {"version": 1, "device": device, "torch": torch.__version__, **settings, "shapes": report}
        options.json.write_text(json.dumps(document, indent=2) + "\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
