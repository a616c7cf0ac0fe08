"""What a student can ask for, the same in the watcher and in the subcommands."""

import json
import os
import sys
import textwrap
from pathlib import Path

from learn.catalogue import Exercise, UsageError, load_exercises, select
from learn.checking import Checker, Verdict
from learn.workspace import Workspace

BOLD, RED, GREEN = "1", "1;31", "1;32"


def styled(style: str, text: str) -> str:
    return f"\033[{style}m{text}\033[0m" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


class Course:
    def __init__(self, workspace: Workspace, checker: Checker) -> None:
        self.workspace = workspace
        self.exercises = load_exercises()
        self._checker = checker

    def choose(self, word: str | None) -> Exercise:
        """The exercise named, a chapter's first unfinished one, or else the one that was opened last."""
        progress = self.workspace.progress()
        if word is None:
            return next((each for each in self.exercises if each.name == progress.current), self.exercises[0])
        chosen = select(self.exercises, word)
        given = Path(word)
        if given.is_file() and given.resolve() != self.workspace.path(chosen[0]).resolve():
            raise UsageError(
                f"{word} is not the file that would be used, which is {shown(self.workspace.path(chosen[0]))}. "
                "To work in another folder, name it with --folder"
            )
        return next((each for each in chosen if each.name not in progress.passed), chosen[0])

    def after(self, exercise: Exercise) -> Exercise | None:
        """The next unfinished exercise, coming round at the end to any that were skipped."""
        index = self.exercises.index(exercise)
        passed = self.workspace.progress().passed
        rest = self.exercises[index + 1 :] + self.exercises[:index]
        return next((each for each in rest if each.name not in passed), None)

    def resume(self) -> Exercise:
        current = self.choose(None)
        is_done = current.name in self.workspace.progress().passed
        return (self.after(current) if is_done else None) or current

    def score(self) -> str:
        passed = self.workspace.progress().passed
        return f"{sum(each.name in passed for each in self.exercises)} of {len(self.exercises)} done"

    def state(self, exercise: Exercise) -> str:
        if exercise.name in self.workspace.progress().passed:
            return "done"
        return "started" if self.workspace.path(exercise).exists() else "new"

    def print_list(self, *, as_json: bool = False) -> None:
        rows = [
            {"name": each.name, "kind": each.kind, "state": self.state(each), "title": each.title}
            for each in self.exercises
        ]
        if as_json:
            print(json.dumps({"exercises": rows}, indent=2))
            return
        for row in rows:
            line = "{state:8} {name:22} {kind:8} {title}".format_map(row)
            print(styled(GREEN, line) if row["state"] == "done" else line)
        print(f"\n{self.score()}. Your files are in {shown(self.workspace.folder)}.")

    def print_task(self, exercise: Exercise) -> None:
        path = self.workspace.open(exercise)
        print(styled(BOLD, f"{exercise.name}: {exercise.title}"), f"({self.score()})\n")
        print(exercise.statement)
        print(f"\nRead  {shown(exercise.chapter)}\nEdit  {shown(path)}\n", flush=True)

    def print_hints(self, exercise: Exercise) -> None:
        hints = self.workspace.reveal_hint(exercise)
        for number, hint in enumerate(hints, 1):
            print(textwrap.fill(f"Hint {number} of {len(exercise.hints)}: {hint}", 116, subsequent_indent="  "))
        if len(hints) == len(exercise.hints):
            print(f"That was the last. `./lab learn solution {exercise.name}` shows the answer.")

    def check(self, exercise: Exercise) -> Verdict:
        path = self.workspace.path(exercise)
        if not path.is_file():
            raise UsageError(f"{path} is missing: `./lab learn show {exercise.name}` writes a new one")
        verdict = self._checker.check(exercise, path)
        if verdict.passed:
            self.workspace.mark_passed(exercise)
        return verdict

    def print_verdict(self, exercise: Exercise, verdict: Verdict) -> None:
        if verdict.output.strip():
            print(verdict.output.strip("\n"), end="\n\n")
        if verdict.passed:
            print(styled(GREEN, f"{exercise.name} passes:"), verdict.summary)
            print(f"\n{exercise.why.strip()}")
        else:
            print(styled(RED, f"{exercise.name} does not pass yet:"), verdict.summary)
