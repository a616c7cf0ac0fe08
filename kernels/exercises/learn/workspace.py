"""The student's folder: their copies of the exercises, and their progress. Nothing here overwrites their work."""

import itertools
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from learn.catalogue import Exercise, UsageError


@dataclass
class Progress:
    current: str = ""
    passed: list[str] = field(default_factory=list)
    hints: dict[str, int] = field(default_factory=dict)


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().absolute()
        self._progress_file = self.folder / "progress.json"

    def path(self, exercise: Exercise) -> Path:
        return self.folder / exercise.file_name

    def progress(self) -> Progress:
        """Read afresh each time, since a second terminal may have changed it."""
        if not self._progress_file.exists():
            return Progress()
        try:
            saved = Progress(**json.loads(self._progress_file.read_bytes()))
            return Progress(str(saved.current), list(saved.passed), {k: int(n) for k, n in dict(saved.hints).items()})
        except (ValueError, TypeError) as error:
            raise UsageError(
                f"{self._progress_file} is damaged ({error}). Delete it: your files stay, and "
                "`./lab learn check --all` finds again which of them pass"
            ) from error

    def open(self, exercise: Exercise) -> Path:
        """Makes it the current exercise, and writes its starter unless the student has a file already."""
        progress = self.progress()
        progress.current = exercise.name
        self._save(progress)
        path = self.path(exercise)
        if not path.exists():
            starter = exercise.starter()
            with path.open("x", encoding="utf-8") as file:
                file.write(starter)
        return path

    def reset(self, exercise: Exercise) -> Path | None:
        """Starts again. Returns the name under which the old file is kept."""
        progress = self.progress()
        progress.passed = [name for name in progress.passed if name != exercise.name]
        progress.hints.pop(exercise.name, None)
        self._save(progress)
        path = self.path(exercise)
        kept = None
        if path.exists():
            names = (path.with_stem(f"{path.stem}.old{number}") for number in itertools.count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
        self.open(exercise)
        return kept

    def mark_passed(self, exercise: Exercise) -> None:
        progress = self.progress()
        if exercise.name not in progress.passed:
            progress.passed.append(exercise.name)
            self._save(progress)

    def reveal_hint(self, exercise: Exercise) -> list[str]:
        """The hints given so far, and one more."""
        progress = self.progress()
        progress.hints[exercise.name] = min(progress.hints.get(exercise.name, 0) + 1, len(exercise.hints))
        self._save(progress)
        return exercise.hints[: progress.hints[exercise.name]]

    def _save(self, progress: Progress) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self._progress_file.with_suffix(f".{os.getpid()}.tmp")
        draft.write_text(json.dumps(asdict(progress), indent=2) + "\n", encoding="utf-8")
        draft.replace(self._progress_file)
