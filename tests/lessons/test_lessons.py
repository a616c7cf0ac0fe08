"""Holds the lessons' chapters to their programs."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from learn.catalogue import ROOT, load_exercises, read_source
from learn.toolchain import Toolchain

CHAPTERS = sorted((ROOT / "docs/guide/lessons").glob("*.md"))
LESSONS = sorted((ROOT / "kernels/lessons").glob("*.cu"))
B200SIM = ROOT / os.environ.get("B200SIM_BUILD", "build") / "bin/b200sim"


def squeezed(text):
    return "".join(text.split())


def table_rows(pattern):
    return {row for chapter in CHAPTERS for row in re.findall(pattern, chapter.read_text(), re.MULTILINE)}


class Lessons(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_each_has_a_chapter(self):
        assert [lesson.stem.replace("_", "-") for lesson in LESSONS] == [chapter.stem for chapter in CHAPTERS]

    def test_each_is_the_solution_of_an_exercise(self):
        # That is where they are run, under --strict.
        solutions = {exercise.solution() for exercise in load_exercises()}
        assert [lesson.name for lesson in LESSONS if read_source(lesson) not in solutions] == []

    def test_chapters_quote_the_source(self):
        for chapter in CHAPTERS:
            excerpts = re.findall(r"```cpp\n// (\S+)\n(.*?)```", chapter.read_text(), re.DOTALL)
            assert 0 < len(excerpts) == chapter.read_text().count("```cpp"), f"{chapter}: an excerpt names no file"
            for file, excerpt in excerpts:
                for piece in excerpt.split("// ..."):
                    assert squeezed(piece) in squeezed((ROOT / file).read_text()), f"{file} no longer has:\n{piece}"

    def test_the_course_names_only_exercises_that_exist(self):
        names = {name for exercise in load_exercises() for name in (exercise.name, exercise.group)}
        for page in (ROOT / "docs").rglob("*.md"):
            assert set(re.findall(r"lab learn ((?:lesson|stage)\d[\w-]*)", page.read_text())) <= names, page

    def test_the_gemm_runs_when_copied_alone(self):
        shutil.copy(ROOT / "kernels/lessons/06_pipelined_gemm.cu", self.folder / "gemm.cu")
        run = subprocess.run([B200SIM, "run", "gemm.cu"], cwd=self.folder, capture_output=True, text=True)
        assert (run.returncode, run.stdout) == (0, "0 of 131072 values are wrong\n"), run.stderr

    def test_the_worked_descriptors_are_what_the_layout_model_gives(self):
        command = [
            B200SIM,
            "layout",
            "--major=k",
            "--swizzle=none",
            "--rows=128",
            "--cols=16",
            "--start=1024",
            "--json",
        ]
        plan = json.dumps(json.loads(subprocess.check_output(command)))
        assert re.search(r"Together that is `(\w+)`", CHAPTERS[2].read_text())[1] in plan

    def test_the_tables_give_the_models_times(self):
        toolchain = Toolchain(self.folder)

        def expect(text, size, microseconds, tflops):
            (self.folder / "gemm.cu").write_text(text)
            program = toolchain.compile(self.folder / "gemm.cu", is_stage=False)
            run = toolchain.simulate(program, ["--timing", "--no-check"], ["--time", str(size)])
            assert abs(run.microseconds / int(microseconds) - 1) < 0.05, run.output
            assert abs(2e-6 * size**3 / run.microseconds / int(tflops) - 1) < 0.05, run.output
            return run.launches[-1]["timing"]["utilisation"]

        kernels = table_rows(r"^\| `(\w+\.cu)` \| (\d+) \| (\d+) \| `(\w+)` \|")
        assert len(kernels) == 4, "a kernel has two different rows, or none"
        for file, microseconds, tflops, busiest in kernels:
            utilisation = expect(read_source(f"kernels/lessons/{file}"), 4096, microseconds, tflops)
            assert max(utilisation, key=utilisation.get) == busiest

        rings = table_rows(r"^\| (\d) \| (\d\d+) \| (\d+) \|$")
        assert len(rings) == 3
        for slots, microseconds, tflops in rings:
            text = read_source("kernels/lessons/06_pipelined_gemm.cu").replace("kSlots = 4", f"kSlots = {slots}")
            expect(text, 2048, microseconds, tflops)
