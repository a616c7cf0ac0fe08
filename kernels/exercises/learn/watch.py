"""The interactive mode: checks the current exercise whenever its file is saved."""

import os
import select
import sys
import termios
import tty
from pathlib import Path

from learn.catalogue import Exercise, UsageError
from learn.course import BOLD, Course, styled

POLL_SECONDS = 0.2
KEYS = "Save the file to check it.  h hint   n next   t task   l list   q quit"


def contents(path: Path) -> bytes | None:
    """None while an editor is replacing the file."""
    try:
        return path.read_bytes() or None
    except FileNotFoundError:
        return None


def read_key() -> str:
    if not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
        return ""
    key = os.read(sys.stdin.fileno(), 1)
    return "q" if key in (b"", b"\x04") else key.decode(errors="ignore").lower()


def check(course: Course, exercise: Exercise) -> None:
    print(styled(BOLD, f"---- checking {exercise.file_name} ----"), flush=True)
    try:
        course.print_verdict(exercise, course.check(exercise))
    except UsageError as error:
        print(error)


def work_on(course: Course, exercise: Exercise) -> Exercise | None:
    """Returns the exercise to go on to, or None to quit."""
    path = course.workspace.path(exercise)
    is_new = not path.exists()
    course.print_task(exercise)
    # A new file waits for its first save, so that the task stays in view. With a bug, the report is the task.
    checked = contents(path) if is_new and exercise.kind in ("predict", "write") else None
    if checked is not None:
        print(KEYS, flush=True)
    while True:
        key = read_key()
        if key == "q":
            return None
        if key == "n":
            if following := course.after(exercise):
                return following
            print(f"No other exercise is left: {course.score()}.")
        elif key == "h":
            course.print_hints(exercise)
        elif key == "t":
            course.print_task(exercise)
        elif key == "l":
            course.print_list()
        elif (saved := contents(path)) not in (None, checked):
            checked = saved
            check(course, exercise)
        else:
            continue
        print(f"\n{KEYS}\n", flush=True)


def watch(course: Course, first: Exercise) -> None:
    settings = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        exercise: Exercise | None = first
        while exercise is not None:
            print()
            exercise = work_on(course, exercise)
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, settings)
