"""`./lab try`: verifies, checks and times a copy of a stage beside the original."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from learn.catalogue import UsageError
from learn.checking import STAGE_OPTIONS
from learn.source import stage_of
from learn.toolchain import CompileError, Program, Run, Toolchain


@dataclass
class Trial:
    check: Run
    cases: list[dict[str, float]]  # b200attn's results
    timing: Run | None = None
    tflops: float = 0

    @property
    def has_errors(self) -> bool:
        return self.check.status != 0 or (self.timing is not None and self.timing.status != 0)

    def column(self) -> list[str]:
        errors = [case["rel_l2"] for case in self.cases]
        severities = [finding["severity"] for finding in self.check.findings]
        timed = self.timing if not self.has_errors else None
        return [
            f"{sum(case['passed'] for case in self.cases)} of {len(self.cases)}" if self.cases else "stopped",
            "-" if not errors else "NaN" if None in errors else f"{max(errors):.1e}",
            f"{severities.count('error')}, {severities.count('warning')}",
            f"{timed.microseconds / 1000:.3f}" if timed else "not timed",
            f"{self.tflops:.0f}" if timed else "-",
        ]


ROWS = ["inputs that pass", "worst relative L2 error", "errors, warnings", "estimated ms", "estimated TFLOP/s"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.cu", help="a copy of a file in kernels/ladder")
    parser.add_argument("--against", type=int, metavar="N", help="compare with stage N, and not the one copied")
    parser.add_argument("--batch", default="8", help="of the timed shape (default 8)")
    parser.add_argument("--heads", default="16", help="of the timed shape (default 16)")
    parser.add_argument("--seq", type=int, default=4096, help="of the timed shape (default 4096)")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write a trace of the copy, for `b200viz trace`")


def run_b200attn(
    toolchain: Toolchain, program: Program, options: list[str], arguments: list[str]
) -> tuple[Run, list[dict[str, float]]]:
    results = toolchain.new_folder() / "results.json"
    run = toolchain.simulate(program, options, [*arguments, "--json", str(results)])
    if run.status == 2:
        raise UsageError(run.output.strip())
    text = results.read_bytes() if results.exists() else b""
    return run, json.loads(text)["results"] if text else []


def run_trial(toolchain: Toolchain, program: Program, shape: list[str], trace: Path | None = None) -> Trial:
    # 768 rows suit a kernel with one, two or three Q tiles.
    small = ["verify", "--batch=1", "--heads=1", "--seq=768", "--seq-kv=640", "--input=all"]
    trial = Trial(*run_b200attn(toolchain, program, ["--strict", *STAGE_OPTIONS], small))
    if trial.check.status == 0:
        options = ["--timing", "--no-check", *(["--trace", str(trace)] if trace else [])]
        trial.timing, results = run_b200attn(toolchain, program, options, ["bench", *shape])
        trial.tflops = results[0]["tflops"] if results else 0
    return trial


def try_stage(toolchain: Toolchain, arguments: argparse.Namespace) -> int:
    source: Path = arguments.file.absolute()
    if source.suffix != ".cu":
        raise UsageError(f"{arguments.file} is not a .cu file. Start with `cp kernels/ladder/07_*.cu my7.cu`")
    stage = stage_of(source)
    other = stage if arguments.against is None else arguments.against
    reference = toolchain.original(other)
    try:
        program = toolchain.link_stage(source)
    except CompileError as error:
        print(f"{error}\n{arguments.file} does not compile.")
        return 2

    shape = [f"--batch={arguments.batch}", f"--heads={arguments.heads}", f"--seq={arguments.seq}"]
    own = run_trial(toolchain, program, shape, arguments.trace)
    if own.check.status != 0 or own.check.findings:
        print(own.check.output, flush=True)
    if own.timing:
        print(own.timing.output if own.has_errors else own.timing.timing_report, flush=True)
    original = run_trial(toolchain, reference, shape)

    width = max(len(source.name), 10)
    table = zip(["", *ROWS], [source.name, *own.column()], [f"stage {other}", *original.column()], strict=True)
    for label, mine, theirs in table:
        print(f"{label:24} {mine:>{width}} {theirs:>10}")
    if own.timing and original.timing and not own.has_errors and not original.has_errors:
        print(
            f"\nYours takes {own.timing.microseconds / original.timing.microseconds:.1%} of stage {other}'s time, "
            f"at batch {arguments.batch}, {arguments.heads} heads and length {arguments.seq}. "
            "Both are the model's estimates."
        )
    return 1 if own.has_errors else 0
