"""Threads, signals and forks. What could hang runs in a process of its own."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gridwright as gw
import pytest

# Every row is near every other, so the join has more pairs than a test could wait for.
PRELUDE = """
import multiprocessing, os, pathlib, signal, threading, time
import gridwright as gw, numpy, pyarrow

places = numpy.random.default_rng(1).uniform(0, 1, (2, 300_000))
table = pyarrow.table({"x": places[0], "y": places[1]})
endless = gw.join(table, table, distance=2, plane=True)

def engine_threads():
    names = []
    for task in pathlib.Path("/proc/self/task").iterdir():
        try:
            names.append((task / "comm").read_text())
        except OSError:
            pass
    return sum(name.startswith("gridwright") for name in names)

def wait_until(condition):
    while not condition():
        time.sleep(0.01)

def interrupt_at(condition):
    def watch():
        wait_until(condition)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch).start()
"""


def printed_by(code):
    Path("scratch").mkdir()
    Path("script.py").write_text(PRELUDE + textwrap.dedent(code))
    environment = {**os.environ, "TMPDIR": os.path.abspath("scratch")}
    output = subprocess.check_output(
        [sys.executable, "script.py"], text=True, env=environment, timeout=120
    )
    return output.splitlines()


def test_threads_share_a_result_and_an_index():
    index = gw.index("trips.csv", "out", format="parquet")
    result = gw.join("trips.csv", "zones.geojson")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: len(result.to_arrow()), range(16))) == {6}
        versions = pool.map(lambda at: index.append("march.csv", id=str(at)).version, range(8))
        assert len(set(versions)) == 8
    assert index.query().count() == 7 + 8 * 2


@pytest.mark.parametrize(
    "call",
    ["count()", "write('out.parquet')", "write('out')", "count_by('x')"],
)
def test_ctrl_c_stops_the_work_and_commits_nothing(call):
    """The signal comes from a thread of Python's, which shows that the GIL is free."""
    code = f"""
        before = set(os.listdir())
        interrupt_at(lambda: engine_threads() > 1)
        try:
            endless.{call}
        except KeyboardInterrupt:
            wait_until(lambda: not engine_threads())
            print(set(os.listdir()) - before, os.listdir("scratch"), gw.query(table).count())
    """
    assert printed_by(code) == ["set() [] 300000"]


def test_ctrl_c_stops_a_stream_that_never_ends():
    code = """
        import itertools
        batch = table.to_batches()[0][:10]
        def batches():
            for at in itertools.count():
                if at == 100:
                    interrupt_at(lambda: True)
                yield batch
        try:
            gw.index(pyarrow.RecordBatchReader.from_batches(table.schema, batches()), "out")
        except KeyboardInterrupt:
            print(os.path.exists("out"))
    """
    assert printed_by(code) == ["False"]


def test_a_result_that_is_dropped_frees_its_threads_and_scratch():
    code = """
        reader = pyarrow.RecordBatchReader.from_stream(endless)
        print(len(reader.read_next_batch()) > 0, engine_threads() > 0)
        del reader
        wait_until(lambda: not engine_threads())
        print(os.listdir("scratch"))
        kept_until_the_exit = pyarrow.RecordBatchReader.from_stream(endless)
        kept_until_the_exit.read_next_batch()
    """
    assert printed_by(code) == ["True True", "[]"]


def test_a_forked_child_works_or_says_why_not():
    code = """
        def in_child(result):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                try:
                    print(pool.apply(gw.Result.count, [result]))
                except gw.UsageError as error:
                    print("spawn" in str(error))

        trips = gw.index("trips.csv", "out").query()
        in_child(trips)
        reader = pyarrow.RecordBatchReader.from_stream(endless)
        reader.read_next_batch()
        in_child(trips)
        print(len(reader.read_next_batch()) > 0)
    """
    assert printed_by(code) == ["7", "True", "True"]


def test_the_command_has_the_executables_exit_codes_and_signals():
    command = [sys.executable, "-m", "gridwright"]
    assert subprocess.check_output([*command, "query", "trips.csv", "--count"]) == b"7\n"
    assert subprocess.run([*command, "query", "nowhere"], check=False).returncode == 1
    with subprocess.Popen(
        [*command, "generate", "point", "9999999999"], stdout=subprocess.PIPE
    ) as running:
        running.stdout.read(1)
        running.send_signal(signal.SIGINT)
        running.communicate(timeout=60)
    assert running.returncode in (-signal.SIGINT, 130)
