"""What the tools need to know about a CUDA file without compiling it."""

import re
from pathlib import Path

from learn.catalogue import ROOT, UsageError

TOKEN = re.compile(r"""(//[^\n]*|/\*.*?\*/)|(\#(?:\\\n|[^\n])*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\w+|\S)""", re.DOTALL)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def tokens(text: str) -> list[str]:
    """Without comments. A preprocessor directive is one token."""
    return [token for _, token in TOKEN.findall(text) if token]


def host_code(text: str) -> str:
    """The file less its device functions and its kernels' bodies.

    Files that agree in this can share one host program, and differ only in their PTX. Whatever is doubtful is kept,
    which at worst costs a compilation.
    """
    kept: list[str] = []
    declaration: list[str] = []
    depth = 0  # of braces, inside a body that is being dropped
    for token in tokens(text):
        if token.startswith("#"):
            if not (depth and token.startswith("#pragma")):
                kept += [*declaration, token]
                declaration = []
        elif depth:
            depth += {"{": 1, "}": -1}.get(token, 0)
        elif token == "{" and starts_device_body(declaration):
            kept += declaration if "__global__" in declaration else []
            declaration = []
            depth = 1
        else:
            declaration.append(token)
            if token in ("{", "}", ";"):
                kept += declaration
                declaration = []
    return " ".join(kept + declaration)


def starts_device_body(declaration: list[str]) -> bool:
    words = set(declaration)
    is_device_only = bool(words & {"__device__", "__global__"}) and not words & {"__host__", "constexpr"}
    return is_device_only and declaration[-1] in (")", "const")


def stage_of(path: Path) -> int:
    """The stage that this file is a copy of."""
    stages = set(re.findall(r"void launch_stage < (\d+) > \(", " ".join(tokens(read_text(path)))))
    if len(stages) != 1:
        raise UsageError(
            f"{path} is not a copy of a stage: it must define one launch_stage<N>, as the files in kernels/ladder do. "
            "Run a program that has its own main with `b200sim run FILE.cu`"
        )
    stage = int(stages.pop())
    stage_file(stage)
    return stage


def stage_file(stage: int) -> Path:
    for path in (ROOT / "kernels/ladder").glob(f"{stage:02}_*.cu"):
        return path
    raise UsageError(
        f"there is no stage {stage} in kernels/ladder. A copy keeps its original's number in launch_stage<N>"
    )
