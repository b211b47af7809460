"""Runs whole processes in turns, and prints the medians of their ratios."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
GRIDWRIGHT = ROOT / "dist/gridwright"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float
    output: str


Runs = list[Run]


@dataclass(frozen=True)
class Bench:
    work: Path
    rounds: int
    points: int

    @property
    def out(self) -> Path:
        return self.work / "out"

    def data(self, name: str, command: Command) -> Path:
        """A file with the command's output, made once and kept."""
        path = self.work / f"{self.points}-{name}"
        if not path.exists():
            draft = self.work / "draft"
            with draft.open("wb") as file:
                subprocess.run(command, stdout=file, check=True, env={**os.environ, "LC_ALL": "C"})
            draft.rename(path)
        return path

    def generated(self, shape: str, count: int) -> Path:
        return self.data(f"{shape}-{count}.csv", [GRIDWRIGHT, "generate", shape, str(count)])

    @property
    def point_file(self) -> Path:
        return self.generated("point", self.points)

    @property
    def polygon_file(self) -> Path:
        return self.generated("wkt", self.points // 20)

    def index(self, source: Path, *options: str, cells: int = 64) -> Command:
        """The peers do not wait for the disk, so this does not either."""
        return self.synced_index(source, "--no-sync", *options, cells=cells)

    def synced_index(self, source: Path, *options: str, cells: int = 64) -> Command:
        return [GRIDWRIGHT, "index", source, self.out, "--cells", str(cells), *options]

    def in_new_out(self, command: Command) -> Command:
        """For a command that writes a file in `out`."""
        return ["sh", "-c", 'mkdir "$0" && exec "$@"', self.out, *command]

    def run(self, command: Command) -> Run:
        """Runs a command with no `out` in its way, and no earlier write still going to disk."""
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.unlink(missing_ok=True)
        os.sync()
        peak = self.work / "peak"
        measured: Command = ["/usr/bin/time", "--format=%M", f"--output={peak}", *command]
        started = time.perf_counter()
        ran = subprocess.run(measured, capture_output=True, text=True, check=False, cwd=self.work)
        seconds = time.perf_counter() - started
        if ran.returncode != 0:
            sys.exit(f"{command} failed:\n{ran.stderr}")
        return Run(seconds, int(peak.read_text()) / 1024, ran.stdout)

    def race(self, commands: Mapping[str, Command], rounds: int | None = None) -> dict[str, Runs]:
        runs: dict[str, Runs] = {name: [] for name in commands}
        for _ in range(min(rounds or self.rounds, self.rounds)):
            for name, command in commands.items():
                runs[name].append(self.run(command))
        return runs


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def judge(work: str, figures: str, value: float, unit: str, target: str = "") -> None:
    """Prints a row. A target is `>= N` or `<= N`."""
    verdict = ""
    if target:
        relation, limit = target.split()
        is_met = value >= float(limit) if relation == ">=" else value <= float(limit)
        verdict = f"{target}: {'met' if is_met else 'MISSED'}"
    row(work, figures, f"{value:.2f}x" if unit == "x" else f"{value:.0f} {unit}", verdict)


def ratio(work: str, upper: Runs, lower: Runs, target: str = "", memory: bool = False) -> None:
    measure: Callable[[Run], float] = lambda run: run.mebibytes if memory else run.seconds
    unit = "MiB" if memory else "s"
    figures = " / ".join(f"{median(map(measure, runs)):.3g} {unit}" for runs in (upper, lower))
    value = median(measure(a) / measure(b) for a, b in zip(upper, lower))
    judge(work, figures, value, "x", target)


def peak(work: str, runs: Runs, target: str) -> None:
    judge(work, "", max(run.mebibytes for run in runs), "MiB", target)
