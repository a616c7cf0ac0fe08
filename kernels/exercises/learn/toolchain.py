"""Compiles a student's file, and runs it under the simulator."""

import json
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from learn.catalogue import ROOT, UsageError, read_source
from learn.source import host_code, read_text, stage_file, stage_of

TIME_LIMIT_SECONDS = 600
PTX_ONLY = "-gencode=arch=compute_100a,code=compute_100a"
PTX_AND_MACHINE_CODE = "-gencode=arch=compute_100a,code=[sm_100a,compute_100a]"


class CompileError(Exception):
    """Holds what nvcc said."""


@dataclass
class Run:
    status: int
    output: str
    report: dict[str, Any]

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.report.get("findings", []))

    @property
    def launches(self) -> list[dict[str, Any]]:
        return list(self.report.get("launches", []))

    @property
    def microseconds(self) -> float:
        """The estimate for the last launch."""
        return float(self.launches[-1]["estimated_seconds"]) * 1e6

    @property
    def timing_report(self) -> str:
        """The model's account of the last launch: a line that names the kernel, and the indented lines below it."""
        name = re.escape(self.launches[-1]["kernel"])
        reports = re.findall(rf"^\S.*{name}.*\n(?:  .*\n)+", self.output, re.MULTILINE)
        return str(reports[-1]) if reports else self.output


@dataclass
class Program:
    """A lesson's executable, or b200attn with a library that has the student's stage in it."""

    executable: Path
    stage: int | None = None
    environment: dict[str, str] = field(default_factory=dict)
    ptx_folder: Path | None = None  # runs in place of the PTX that was built in
    module_name: str | None = None  # what --ptx-from calls the built-in PTX; known once a kernel has run


def run_command(command: list[str | Path], environment: dict[str, str]) -> tuple[int, str]:
    with subprocess.Popen(
        command,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            return 1, f"Stopped after {TIME_LIMIT_SECONDS} seconds: look for a loop that never ends.\n"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        return process.returncode, output


class Toolchain:
    """nvcc spends most of its time on a file's host code, so each version of that is built only once. When just the
    device code has changed, it is compiled to PTX and swapped in with `b200sim run --ptx-from`."""

    def __init__(self, scratch: Path) -> None:
        self._build = ROOT / os.environ.get("B200SIM_BUILD", "build")
        self._nvcc = os.environ.get("CUDACXX", "nvcc")
        self._scratch = scratch
        self._programs: dict[str, Program] = {}  # by host code

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def original(self, stage: int) -> Program:
        key = host_code(read_text(stage_file(stage)))
        return self._programs.setdefault(key, Program(self._built("bin/b200attn"), stage))

    def compile(self, source: Path, *, is_stage: bool) -> Program:
        key = host_code(read_text(source))
        stage = stage_of(source) if is_stage else None
        if stage is not None:
            original = self.original(stage)
            if read_text(source) == read_source(stage_file(stage)):
                return original
            self._learn_module_name(original)
        host = self._programs.get(key)
        if host is None or host.module_name is None:
            self._programs[key] = self.link_stage(source, PTX_ONLY) if is_stage else self._link_lesson(source)
            return self._programs[key]

        # Making a fatbin, and not just PTX, has ptxas check the inline assembly.
        steps, ptx_folder = self.new_folder(), self.new_folder()
        self._run_nvcc(source, PTX_ONLY, "-fatbin", "--keep", f"--keep-dir={steps}", "-o", steps / "kernel.fatbin")
        next(steps.glob("*.ptx")).rename(ptx_folder / host.module_name)
        return Program(host.executable, stage, host.environment, ptx_folder, host.module_name)

    def link_stage(self, source: Path, gencode: str = PTX_AND_MACHINE_CODE) -> Program:
        stage = stage_of(source)
        folder = self.new_folder()
        self._run_nvcc(
            source,
            gencode,
            *("-shared", "-cudart=shared", "--no-device-link", "-Xcompiler=-fPIC,-fvisibility=hidden"),
            *("-Xlinker=--undefined=b200attn_forward,--no-undefined", self._built("lib/libb200attn_archive.a")),
            *("-o", folder / "libb200attn.so"),
        )
        search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
        return Program(self._built("bin/b200attn"), stage, {"LD_LIBRARY_PATH": search_path})

    def simulate(self, program: Program, options: list[str], arguments: list[str]) -> Run:
        folder = self.new_folder()
        report = folder / "report.json"
        ptx = ["--ptx-from", str(program.ptx_folder)] if program.ptx_folder else ["--dump-ptx", str(folder)]
        if program.stage is not None:
            arguments = [*arguments, "--kernel", str(program.stage)]
        command: list[str | Path] = [self._built("bin/b200sim"), "run", *options, *ptx, "--json", report]
        status, output = run_command([*command, "--", program.executable, *arguments], program.environment)
        modules = list(folder.glob("*.ptx"))
        if len(modules) == 1:
            program.module_name = modules[0].name
        return Run(status, output, json.loads(report.read_bytes() or "{}") if report.exists() else {})

    def _learn_module_name(self, program: Program) -> None:
        if program.module_name is None:
            self.simulate(program, ["--no-check"], ["verify", "--batch=1", "--heads=1", "--seq=256", "--seq-kv=128"])

    def _link_lesson(self, source: Path) -> Program:
        executable = self.new_folder() / "program"
        flags = ("-cudart=shared", "--no-device-link", "-O1", "-Xcompiler=-g1", "-lcuda")
        self._run_nvcc(source, PTX_ONLY, *flags, "-o", executable)
        return Program(executable)

    def _run_nvcc(self, source: Path, *flags: str | Path) -> None:
        # A starter declares things that only its solution uses, so nvcc's warnings about those are off.
        common = ["-std=c++20", "-lineinfo", "-diag-suppress=177,550", f"-I{ROOT}", f"-I{ROOT}/kernels/include"]
        status, output = run_command([self._nvcc, *common, source, *flags], {})
        if status != 0:
            raise CompileError(output)

    def _built(self, name: str) -> Path:
        if not (self._build / name).exists():
            raise UsageError(f"{self._build / name} is not built: run this through ./lab")
        return self._build / name
