"""Decides whether an attempt at an exercise passes."""

import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from learn.catalogue import Exercise
from learn.source import read_text
from learn.toolchain import CompileError, Program, Run, Toolchain

# One SM and two heads give a persistent CTA a second work item, and five K/V tiles take the ring round an odd number
# of times. The harder inputs make rows rescale, and reach the ends of exp2's range.
STAGE_OPTIONS = ["--sms=1"]
STAGE_CHECK = ["verify", "--batch=1", "--heads=2", "--seq=256", "--seq-kv=640"]
STAGE_INPUTS = "--input=normal,rising-over,one-row-jumps,exp2-range"
STAGE_TIMING = ["bench", "--batch=1", "--heads=9", "--seq=4096"]
LESSON_TIMING = ["--time", "2048"]
CHECK_OPTIONS = ["--strict", "--max-instructions=20000000"]
TIMING_OPTIONS = ["--timing", "--no-check", "--max-instructions=20000000"]


class Outcome(Enum):
    PASSED = "passed"
    NOT_COMPILED = "not-compiled"
    FINDING = "finding"
    WRONG = "wrong"
    SLOW = "slow"


@dataclass
class Verdict:
    outcome: Outcome
    summary: str
    output: str = ""

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED


def parse_number(text: str) -> float | None:
    """Takes 2390, 2,390, 2390.0, 0x956 and 0b101."""
    digits = re.sub(r"[\s,_']", "", text).rstrip(";").lower()
    try:
        return int(digits, 0) if digits.startswith(("0x", "0b")) else float(digits)
    except ValueError:
        return None


def check_answers(exercise: Exercise, text: str) -> Verdict:
    given = {name.lower(): value.strip() for name, value in re.findall(r"^\s*(\w+)\s*=([^#\n]*)", text, re.MULTILINE)}
    lines = []
    right = 0
    for name, answer in exercise.answers.items():
        value = given.get(name)
        if value is None:
            remark = f"is missing: add a line `{name} = ...`"
        elif value in ("", "?"):
            remark = "is not answered yet"
        elif (number := parse_number(value)) is None:
            remark = f"= {value} is not a number: give the result, in decimal or as 0x..."
        else:
            right += number == answer
            remark = f"= {value} is {'right' if number == answer else 'wrong'}"
        lines.append(f"{name} {remark}\n")
    outcome = Outcome.PASSED if right == len(lines) else Outcome.WRONG
    return Verdict(outcome, f"{right} of {len(lines)} answers are right.", "".join(lines))


def judge(run: Run) -> Verdict:
    """Warnings count, since the course teaches all that --strict asks for."""
    if run.findings:
        return Verdict(Outcome.FINDING, "the simulator found a problem. Start with its first report.", run.output)
    if run.status == 0 and run.launches:
        return Verdict(Outcome.PASSED, "the results are right, and the simulator found nothing.", run.output)
    if run.status == 1 and run.launches:
        return Verdict(Outcome.WRONG, "the results are wrong, though the kernel breaks no rule.", run.output)
    problem = "no kernel ran" if run.status == 0 else f"the program stopped with status {run.status}"
    return Verdict(Outcome.WRONG, f"{problem}.", run.output)


class Checker:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._targets: dict[str, float] = {}

    def check(self, exercise: Exercise, path: Path) -> Verdict:
        if exercise.kind == "predict":
            return check_answers(exercise, read_text(path))
        try:
            program = self._toolchain.compile(path, is_stage=exercise.is_stage)
        except CompileError as error:
            return Verdict(Outcome.NOT_COMPILED, "it does not compile.", str(error))
        if exercise.is_stage:
            run = self._toolchain.simulate(program, CHECK_OPTIONS + STAGE_OPTIONS, [*STAGE_CHECK, STAGE_INPUTS])
        else:
            run = self._toolchain.simulate(program, CHECK_OPTIONS, [])
        verdict = judge(run)
        if not verdict.passed or exercise.within_percent is None:
            return verdict

        timing = self._time(program)
        if timing.status != 0 or not timing.launches:
            return Verdict(Outcome.WRONG, "it passes at the small size, but fails at the timed one.", timing.output)
        target = self._solution_time(exercise) * (1 + exercise.within_percent / 100)
        figures = f"an estimated {timing.microseconds:.1f} us, where the target is {target:.1f} us."
        report = f"At the small size, {verdict.summary} Timed at a large one:\n\n{timing.timing_report}"
        if timing.microseconds > target:
            return Verdict(Outcome.SLOW, f"it is right, but too slow: {figures}", report)
        return Verdict(Outcome.PASSED, f"it is right, and takes {figures}", report)

    def _time(self, program: Program) -> Run:
        return self._toolchain.simulate(program, TIMING_OPTIONS, STAGE_TIMING if program.stage else LESSON_TIMING)

    def _solution_time(self, exercise: Exercise) -> float:
        """Targets are relative to the solution, so they follow the timing model when that changes."""
        solution = exercise.solution()
        if solution not in self._targets:
            path = self._toolchain.new_folder() / exercise.file_name
            path.write_text(solution, encoding="utf-8")
            self._targets[solution] = self._time(self._toolchain.compile(path, is_stage=exercise.is_stage)).microseconds
        return self._targets[solution]
