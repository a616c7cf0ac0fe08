"""The exercises. tasks/ says what to do; solutions/ derives each starter and solution from a lesson or a stage."""

import difflib
import re
import textwrap
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[1]
ROOT = FOLDER.parents[1]

Edit = dict[str, str]


class UsageError(Exception):
    """Bad input. The message is for the student."""


def apply_edits(text: str, edits: list[Edit]) -> str:
    """Each edit replaces `old`, or everything from `old` up to but excluding the next `until`, by `new`."""
    for edit in edits:
        if text.count(edit["old"]) != 1:
            raise ValueError(f"the source does not have exactly one `{edit['old']}`")
        start = text.index(edit["old"])
        end = start + len(edit["old"])
        if "until" in edit:
            end = text.index(edit["until"], end)
        text = text[:start] + edit["new"] + text[end:]
    return text


def read_source(path: str | Path) -> str:
    """A lesson or a stage, without the comment that heads it."""
    return re.sub(r"\A(//.*\n)+", "", (ROOT / path).read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Exercise:
    name: str
    kind: str  # predict, write, debug or speed
    title: str
    task: str
    hints: list[str]
    why: str
    answers: dict[str, int] = field(default_factory=dict)
    source: str = ""
    solution_source: str = ""
    shared_edits: list[Edit] = field(default_factory=list)
    starter_edits: list[Edit] = field(default_factory=list)
    solution_edits: list[Edit] = field(default_factory=list)
    within_percent: int | None = None  # of the solution's estimated time

    @property
    def group(self) -> str:
        return self.name.split("-")[0]

    @property
    def is_stage(self) -> bool:
        return self.group.startswith("stage")

    @property
    def file_name(self) -> str:
        return self.name + (".txt" if self.kind == "predict" else ".cu")

    @property
    def chapter(self) -> Path:
        """The last chapter that starts at or before this lesson or stage, since one chapter covers stages 15 to 18."""
        number = int(re.sub(r"\D", "", self.group))
        folder = ROOT / ("docs/guide" if self.is_stage else "docs/guide/lessons")
        return max(page for page in folder.glob("[0-9][0-9]-*.md") if int(page.name[:2]) <= number)

    @property
    def statement(self) -> str:
        if self.within_percent is None:
            return self.task
        return f"{self.task}\n\nThe target is the solution's estimated time plus {self.within_percent}%."

    def starter(self) -> str:
        statement = f"{self.name}: {self.title}\n\n{self.statement}"
        if self.kind == "predict":
            blanks = "".join(f"{name} = ?\n" for name in self.answers)
            return f"{comment('#', statement)}\n\n{blanks}"
        return f"{comment('//', statement)}\n{self._code(self.source, self.starter_edits)}"

    def solution(self) -> str:
        if self.kind == "predict":
            return "".join(f"{name} = {value}\n" for name, value in self.answers.items())
        return self._code(self.solution_source or self.source, self.solution_edits)

    def explained_solution(self) -> str:
        if self.kind == "predict":
            return f"{self.solution()}\n{self.why}"
        before = self._code(self.source, self.starter_edits).splitlines(keepends=True)
        changes = difflib.unified_diff(before, self.solution().splitlines(keepends=True), "starter", "solution")
        return f"{''.join(changes)}\n{self.why}"

    def _code(self, source: str, edits: list[Edit]) -> str:
        return apply_edits(read_source(source), self.shared_edits + edits)


def comment(mark: str, text: str) -> str:
    return re.sub(r" +$", "", textwrap.indent(text.strip(), mark + " ", lambda _: True), flags=re.MULTILINE)


def read_table(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def load_exercises() -> list[Exercise]:
    """In the order of the course."""
    exercises = []
    for part in ("lessons.toml", "stages.toml"):
        solutions = read_table(FOLDER / "solutions" / part)
        for name, task in read_table(FOLDER / "tasks" / part).items():
            exercises.append(Exercise(name=name, **task, **solutions[name]))
    return exercises


def select(exercises: list[Exercise], word: str) -> list[Exercise]:
    """The exercise with this name or file, or all those of a lesson or a stage."""
    name = re.sub(r"\.(cu|txt)$", "", Path(word).name.lower().replace("_", "-"))
    name = re.sub(r"^(lesson|stage)[- ]?0*", r"\1", name)
    chosen = [exercise for exercise in exercises if name in (exercise.name, exercise.group)]
    if chosen:
        return chosen
    similar = difflib.get_close_matches(name, [exercise.name for exercise in exercises], n=1)
    guess = f" Did you mean `{similar[0]}`?" if similar else ""
    raise UsageError(f"there is no exercise `{word}`.{guess} `./lab learn list` shows them all")
