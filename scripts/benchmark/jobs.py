"""Jobs on Hadoop's local runner."""

import os
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

from .harness import GRIDWRIGHT, ROOT, Bench, Command, Run, Runs, peak, ratio

HADOOP = ROOT / "scripts/hadoop"
JAR = ROOT / "dist/gridwright.jar"
EXAMPLES = ROOT / "integration-tests/target/gridwright-examples.jar"
SPLIT = 128 << 20

# The same for every job. Hadoop's usual polling would round each time up to whole seconds.
SETTINGS = [
    "-Dmapreduce.local.map.tasks.maximum=2",
    f"-Dmapreduce.input.fileinputformat.split.minsize={SPLIT}",
    "-Dmapreduce.client.completion.pollinterval=50",
    "-Dmapreduce.client.progressmonitor.pollinterval=50",
    "-Dgridwright.no-sync=true",
]
# Hadoop's own jobs do not wait for the disk.
OPTIONS = ["--cells", "64", "--no-sync"]


def example(name: str, *args: str | Path) -> Command:
    return [HADOOP, "jar", EXAMPLES, f"org.gridwright.bench.{name}", *SETTINGS, *args]


def jar_index(bench: Bench, source: Path) -> Command:
    return [HADOOP, "jar", JAR, "index", *SETTINGS, source, bench.out, *OPTIONS]


def submit(bench: Bench, source: Path) -> Command:
    with_hadoop = ["env", "-u", "HADOOP_HOME", f"PATH={HADOOP.parent}:{os.environ['PATH']}"]
    return [*with_hadoop, GRIDWRIGHT, "submit", *SETTINGS, source, bench.out, *OPTIONS]


def jar(bench: Bench) -> None:
    for name, source in (("points", bench.point_file), ("polygons", bench.polygon_file)):
        commands = {
            "ours": jar_index(bench, source),
            "floor": example("FloorJob", source, bench.out),
            "submit": submit(bench, source),
        }
        runs = bench.race(commands, 5)
        ratio(f"`hadoop jar` / Hadoop's floor, {name}", runs["ours"], runs["floor"], "<= 0.9")
        ratio(f"`submit` / `hadoop jar`, {name}", runs["submit"], runs["ours"], "<= 1.05")


def start_up(bench: Bench) -> None:
    """A job on one record is all start-up."""
    large = bench.data("large.csv", ["cat", *[bench.point_file] * 10])
    commands = {
        "empty": jar_index(bench, bench.generated("point", 1)),
        "usual": jar_index(bench, bench.point_file),
        "large": jar_index(bench, large),
        "floor": example("FloorJob", large, bench.out),
    }
    runs = bench.race(commands, 1)
    ratio("The jar on one record / on the points", runs["empty"], runs["usual"])
    ratio("The jar on one record / on ten times the points", runs["empty"], runs["large"])
    ratio("`hadoop jar` / Hadoop's floor, ten times the points", runs["large"], runs["floor"])
    large.unlink()


def writer(bench: Bench) -> None:
    def jobs(mode: str, *settings: str, also: tuple[str, ...] = ()) -> dict[str, Command]:
        with_jar: Command = ["env", f"HADOOP_CLASSPATH={JAR}"]
        paths = (bench.point_file, bench.out)
        return {
            kind: [*with_jar, *example("WriterJob", *settings, kind, mode, *paths)]
            for kind in ("java", "gridwright", *also)
        }

    def as_printed(runs: Runs) -> Runs:
        return [replace(run, seconds=float(run.output)) for run in runs]

    # One task has the JVM to itself, as on YARN.
    alone = f"-Dmapreduce.input.fileinputformat.split.minsize={1 << 50}"
    runs = bench.race(jobs("timed", alone), 3)
    work = "Plain Java writer / `GridOutputFormat`"
    ratio(
        f"{work}, the writer's time",
        as_printed(runs["java"]),
        as_printed(runs["gridwright"]),
        ">= 3",
    )
    runs = bench.race(jobs("whole", alone), 3)
    ratio(f"{work}, the whole job", runs["java"], runs["gridwright"], ">= 3")
    runs = bench.race(jobs("whole", also=("none",)), 3)
    ratio(f"{work}, four tasks in one JVM", runs["java"], runs["gridwright"], ">= 1.5")
    ratio("Plain Java writer / one that does nothing, the same", runs["java"], runs["none"])


def streaming(bench: Bench) -> None:
    classpath = subprocess.run([HADOOP, "classpath"], capture_output=True, text=True, check=True)
    streaming_jar = next(
        it for it in classpath.stdout.strip().split(":") if "hadoop-streaming" in it
    )
    source, out = bench.point_file, bench.out
    by_hand: Command = [HADOOP, "jar", streaming_jar, *SETTINGS]
    paths: Command = ["-input", source, "-output", out]

    plan, peaks = bench.work / "plan.json", bench.work / "peaks"
    bench.run([GRIDWRIGHT, "plan", source, plan, *OPTIONS])
    peaks.write_text("")

    def watched(role: str) -> str:
        words = ["/usr/bin/time", "-a", "-o", peaks, "-f", "%M", GRIDWRIGHT, role, "--plan", plan]
        return shlex.join(map(str, words))

    rawbytes = ["-Dstream.map.output=rawbytes", "-Dstream.reduce.input=rawbytes"]
    tasks = ["-lazyOutput", "-mapper", watched("map"), "-reducer", watched("reduce")]
    # One round, since `cat` takes minutes.
    runs = bench.race(
        {
            "cat": [*by_hand, *paths, "-mapper", "cat", "-reducer", "cat"],
            "submit": submit(bench, source),
            "piped": [*by_hand, *rawbytes, *paths, *tasks],
        },
        1,
    )
    ratio("Streaming with `cat` / `submit`", runs["cat"], runs["submit"], ">= 5")
    ratio("Streaming with `cat` / lines piped to `map`", runs["cat"], runs["piped"], ">= 4")
    processes = [Run(0, int(kibibytes) / 1024, "") for kibibytes in peaks.read_text().split()]
    peak("Memory of each `map` and `reduce`", processes, "<= 128")
