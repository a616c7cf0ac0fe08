"""The command line. Exit status: 0 passed, 1 not passed, 2 bad input."""

import argparse
import json
import os
import signal
import sys
import tempfile
from pathlib import Path

from learn import own_stage
from learn.catalogue import ROOT, Exercise, UsageError
from learn.checking import Checker
from learn.course import Course, shown
from learn.toolchain import Toolchain
from learn.watch import watch
from learn.workspace import Workspace

COMMANDS = ("list", "show", "check", "hint", "solution", "reset", "next")
LEARN_HELP = """\
With no command, opens an exercise and checks it each time that you save it.

commands:
  list             every exercise, and how far you are
  show [NAME]      print the task, and write its file if you have none
  next             the same, for the next unfinished exercise
  check [NAME]     check your file once; the exit status is 0 if it passes
  hint [NAME]      one more hint
  solution [NAME]  print the solution; your file is left alone
  reset [NAME]     start again; your file is kept under another name

NAME is an exercise, such as lesson3-descriptors, or a chapter, such as lesson3
or stage7. Without it, a command means the exercise that you opened last."""


def make_parser(tool: str) -> argparse.ArgumentParser:
    if tool == "try":
        parser = argparse.ArgumentParser(
            prog="./lab try", description="Verifies, checks and times your copy of a stage beside the original."
        )
        own_stage.add_arguments(parser)
        return parser
    parser = argparse.ArgumentParser(
        prog="./lab learn",
        usage="%(prog)s [COMMAND] [NAME] [OPTIONS]",
        description=LEARN_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--folder",
        type=Path,
        default=os.environ.get("B200SIM_EXERCISES") or ROOT / "my-exercises",
        help="where your files are (default: $B200SIM_EXERCISES, or my-exercises/)",
    )
    parser.add_argument("--all", action="store_true", help="with check: every exercise that you have started")
    parser.add_argument("--json", action="store_true", help="with list or check: print JSON")
    return parser


def check(course: Course, exercises: list[Exercise], *, as_json: bool) -> int:
    results = []
    for exercise in exercises:
        verdict = course.check(exercise)
        results.append({"name": exercise.name, "passed": verdict.passed, "outcome": verdict.outcome.value})
        if as_json:
            results[-1] |= {"summary": verdict.summary, "output": verdict.output}
        elif len(exercises) > 1:
            print(f"{exercise.name:22} {verdict.outcome.value:13} {verdict.summary}", flush=True)
        else:
            course.print_verdict(exercise, verdict)
            advice = "next` opens the next exercise" if verdict.passed else f"hint {exercise.name}` gives a hint"
            print(f"\n{course.score()}. `./lab learn {advice}.")
    if as_json:
        print(json.dumps({"results": results}, indent=2))
    return 0 if all(result["passed"] for result in results) else 1


def learn(toolchain: Toolchain, arguments: argparse.Namespace) -> int:
    course = Course(Workspace(arguments.folder), Checker(toolchain))
    words: list[str] = arguments.words
    command = words.pop(0) if words and words[0] in COMMANDS else None
    name = " ".join(words) or None
    if arguments.all and (command != "check" or name):
        raise UsageError("--all goes with `check`, and no name")
    if arguments.json and command not in ("list", "check"):
        raise UsageError("--json goes with `list` or `check`")
    if name and command in ("list", "next"):
        raise UsageError(f"`{command}` takes no name")
    exercise = course.choose(name) if command or name else course.resume()

    match command:
        case "list":
            course.print_list(as_json=arguments.json)
        case "check" if arguments.all:
            started = [each for each in course.exercises if course.workspace.path(each).exists()]
            if not started:
                raise UsageError(f"there are no exercises in {course.workspace.folder} yet")
            return check(course, started, as_json=arguments.json)
        case "check":
            course.workspace.open(exercise)
            return check(course, [exercise], as_json=arguments.json)
        case "hint":
            course.print_hints(exercise)
        case "solution":
            print(exercise.explained_solution().strip())
        case "reset":
            if kept := course.workspace.reset(exercise):
                print(f"Your file is kept as {shown(kept)}.")
            print(f"{shown(course.workspace.path(exercise))} is the starter again.")
        case None if sys.stdin.isatty() and sys.stdout.isatty():
            watch(course, exercise)
        case _:
            if command == "next" and course.workspace.progress().current:
                following = course.after(exercise)
                if following is None:
                    print(f"No other exercise is left: {course.score()}.")
                    return 0
                exercise = following
            course.print_task(exercise)
            print("Then run `./lab learn check`.")
    return 0


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a running check is ended too
    tool = sys.argv[1]
    arguments = make_parser(tool).parse_intermixed_args(sys.argv[2:])
    try:
        with tempfile.TemporaryDirectory(prefix="b200sim-learn-") as scratch:
            return (own_stage.try_stage if tool == "try" else learn)(Toolchain(Path(scratch)), arguments)
    except UsageError as error:
        print(f"lab: {error}", file=sys.stderr)
    except OSError as error:
        print(f"lab: {error.filename or 'a file'}: {error.strerror}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2


if __name__ == "__main__":
    sys.exit(main())
