"""`gridwright.spark` on real executor processes, with speculation on, gives what one process gives."""

import atexit
import datetime
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import chain, islice
from pathlib import Path
from xml.etree import ElementTree

import gridwright as gw
import gridwright.spark as gs
import minio_server
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
import shapely
import standalone
from gridwright.spark._application import Application
from pages import ROOT, check_page
from pyspark.sql import SparkSession

ROWS = 20_000
WINDOW = (-40, -20, 60, 50)
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SESSION = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.executor.extraJavaOptions": QUICK_START,
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.5",
    "spark.locality.wait": "0",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.files.maxPartitionBytes": "300k",
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("driver"))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("SPARK_SCALA_VERSION", "2.12" if pyspark.__version__ < "4" else "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_DAEMON_JAVA_OPTS", f"{QUICK_START} -Dspark.master.rest.enabled=false")
        with (
            standalone.running(Path.cwd()) as url,
            SparkSession.builder.master(url).config(map=SESSION).getOrCreate() as spark,
        ):
            yield spark


@pytest.fixture
def spark(session):
    """Its settings last for one test."""
    before = dict(session.sql("SET").collect())
    session.conf.set("spark.gridwright.scratch", at("scratch"))
    yield session
    for key, _ in session.sql("SET").collect():
        if key not in before:
            session.conf.unset(key)


def at(name):
    return os.path.abspath(name)


def trips(first=0):
    places = np.random.default_rng(first).normal((10, 20), (30, 12), (ROWS, 2)).round(5)
    return pd.DataFrame(
        {"id": range(first, first + ROWS), "lon": places[:, 0], "lat": places[:, 1]}
    )


@pytest.fixture(autouse=True)
def inputs(among_the_examples):
    trips().to_csv("trips.csv", index=False)
    trips().to_parquet("trips.parquet", row_group_size=2_000)
    trips(ROWS).to_parquet("more.parquet")
    centres = np.random.default_rng(7).normal((10, 20), (30, 12), (300, 2))
    areas = shapely.to_wkt(shapely.buffer(shapely.points(centres), 2, quad_segs=2))
    pd.DataFrame({"area": range(300), "wkt": areas}).to_csv("areas.csv", index=False)


def rows_of(result):
    if isinstance(result, gw.Result):
        return sorted(tuple(it.values()) for it in result.to_arrow().to_pylist())
    return sorted(map(tuple, result.collect()))


def cells_of(path):
    index = gw.open(path)
    index.verify()
    return [(it.cell, it.bounds, it.records) for it in index.files()]


def hidden():
    """A speculative attempt that has lost may outlive its job, and make its own directory anew."""
    dirs = [*Path().glob(".*"), *Path().glob("scratch/*"), *Path().glob("out/_staging/*")]
    names = [name for it in dirs for _, *found in islice(os.walk(it), 1) for name in chain(*found)]
    return [it for it in names if not it.startswith("attempt-")]


@pytest.mark.parametrize(
    "source, options",
    [
        ("trips.parquet", {}),
        ("trips.csv", {"format": "parquet", "where": "id % 3 > 0", "to_crs": 3857}),
        ("areas.csv", {"sindex": "grid"}),
    ],
)
def test_paths_give_the_cells_of_one_process(spark, source, options):
    gs.index(at(source), at("out"), cells=9, **options)
    expected = gw.index(source, "expected", cells=9, **options)
    assert cells_of("out") == cells_of("expected")
    assert rows_of(gw.query("out")) == rows_of(expected.query())
    assert rows_of(gs.read(spark, at("out"))) == rows_of(expected.query())
    assert not hidden()


def test_a_dataframe_that_never_gives_the_same_rows_loses_none(spark):
    jitter = "(abs(hash(reflect('java.lang.System', 'nanoTime'))) % 9000) / 100D"
    frame = spark.range(ROWS, numPartitions=3).selectExpr("id", f"{jitter} lon", f"{jitter} lat")
    gs.index(frame, at("out"), cells=4)
    assert len(cells_of("out")) == 4 and not hidden()
    assert rows_of(gw.query("out", select="id")) == [(it,) for it in range(ROWS)]


def test_a_dataframes_geometry_may_be_wkt_wkb_or_sparks_own(spark):
    point = shapely.Point(4.9, 52.3)
    forms = [f"'{point.wkt}'", f"X'{point.wkb_hex}'"]
    forms += [f"st_geomfromwkb({forms[1]}, 4326)"] * (pyspark.__version__ >= "4.2")
    for form in forms:
        gs.index(
            spark.sql(f"SELECT 7 id, {form} place"), at("out"), geometry="place", overwrite=True
        )
        assert rows_of(gw.query("out", select="id", rect=(4, 52, 5, 53))) == [(7,)]


def test_appends_of_paths_and_of_dataframes(spark):
    gw.index("trips.parquet", "out", cells=4)
    assert gs.append([at("more.parquet")], at("out")).indexed == ROWS
    assert not gs.append(at("more.parquet"), at("out")).is_committed
    # Spark writes an empty file for the first partition, each time with the same bytes.
    for number in (5, 6):
        fix = (
            spark.range(7, numPartitions=7)
            .where(f"id = {number}")
            .selectExpr("id", "1D lon", "2D lat")
        )
        assert gs.append(fix, at("out"), key="id").replaced == 1
    assert sum(it[2] for it in cells_of("out")) == 2 * ROWS and not hidden()
    assert rows_of(gw.query("out", select="id", rect=(1, 2, 1, 2))) == [(5,), (6,)]


@pytest.mark.parametrize(
    "options",
    [
        {"rect": WINDOW, "where": "id % 2 = 0", "select": "id, lat * 2 AS twice"},
        {"intersects": shapely.Point(10, 20).buffer(9)},
        {"near": (10, 20), "nearest": 5},
        {"rect": (170, 80, 171, 81)},
    ],
)
def test_a_read_gives_the_rows_of_a_query(spark, options):
    index = gw.index("trips.parquet", "out", cells=9)
    assert rows_of(gs.read(spark, index, **options)) == rows_of(index.query(**options))


def test_a_dataframe_keeps_to_its_version_or_fails(spark):
    index = gw.index("trips.parquet", "out", cells=4)
    of_index, of_file = gs.read(spark, index), gs.read(spark, at("trips.parquet"))
    index.append("more.parquet")
    assert of_index.count() == ROWS
    trips()[:9].to_parquet("trips.parquet")
    with pytest.raises(Exception, match="changed while it was read"):
        of_file.count()


def test_types_reach_spark_or_are_refused_by_name(spark):
    noon = datetime.datetime(2024, 2, 29, 12, tzinfo=datetime.timezone.utc)
    times = pa.array([noon.replace(tzinfo=None)], pa.timestamp("ns"))
    table = {
        "x": [1.0],
        "y": [2.0],
        "large": pa.array([2**64 - 1], pa.uint64()),
        "kind": pa.array(["a"]).dictionary_encode(),
        "times": pa.ListArray.from_arrays([0, 1], times),
        "exact": pa.array([1], pa.timestamp("ns")),
        "clock": [noon.time()],
    }
    pq.write_table(pa.table(table), "types.parquet")
    found = gs.read(spark, at("types.parquet"), select="large, kind, times")
    assert rows_of(found) == [(2**64 - 1, "a", [noon.replace(tzinfo=None)])]
    with pytest.raises(gw.InputError, match="'clock'"):
        gs.read(spark, at("types.parquet"))
    with pytest.raises(Exception, match="'exact' would change"):
        gs.read(spark, at("types.parquet"), select="exact").collect()
    with pytest.raises(gw.UsageError, match="group the DataFrame"):
        gs.read(spark, at("types.parquet"), select="count(*)")


@pytest.mark.parametrize(
    "options",
    [
        {"predicate": "within", "keep_unmatched": True},
        {"distance": "50km", "right_crs": 4326},
        {"nearest": 2, "plane": True, "where": "id < 500"},
    ],
)
def test_a_join_gives_the_pairs_of_one_process(spark, options):
    options = {**options, "select": "id, coalesce(area, -1) AS area"}
    found = gs.join(spark.read.parquet(at("trips.parquet")), at("areas.csv"), **options)
    assert rows_of(found) == rows_of(gw.join("trips.parquet", "areas.csv", **options))


def test_sides_that_no_task_can_hold_are_partitioned_unless_they_are_indexes(spark):
    options = {"distance": 0.05, "plane": True, "select": "left.id, right.id AS other"}
    sides = [at("trips.parquet"), at("more.parquet")]
    expected = rows_of(gw.join(*sides, **options))
    indexes = [gw.index(it, f"index-{number}", cells=8) for number, it in enumerate(sides)]
    assert rows_of(gs.join(*indexes, memory="1m", **options)) == expected and not hidden()
    assert rows_of(gs.join(*map(spark.read.parquet, sides), memory="1m", **options)) == expected
    assert len([*Path().glob("scratch/*/*/_master*")]) == 2 and len(expected) > 100


def test_a_result_keeps_its_crs_for_the_next_job(spark):
    moved = gs.read(spark, at("trips.parquet"), to_crs=3857).where("id < 900")
    gs.index(moved, at("out"))
    assert gw.query("out").to_geopandas().crs == 3857
    options = {"right_crs": 4326, "select": "id, area"}
    expected = gw.join("out", "areas.csv", **options)
    assert rows_of(gs.join(moved, at("areas.csv"), **options)) == rows_of(expected) != []


def test_a_bad_record_is_named_and_leaves_nothing(spark):
    with open("trips.csv", "a") as file:
        file.write("7,north,3\n")
    with pytest.raises(Exception, match=r"trips\.csv.*skip_bad=True"):
        gs.index(at("trips.csv"), at("out"))
    assert not Path("out").exists()


def test_the_page_of_the_manual(spark):
    shutil.copy(ROOT / "docs/examples/trips.csv", ".")
    check_page("docs/spark.md", {"spark": spark})


def with_tasks(monkeypatch, wrap):
    """`wrap` gets a task's name and its function, and gives the function that is to run."""
    own = Application.task
    monkeypatch.setattr(
        Application, "task", lambda it, name, *more: wrap(name, own(it, name, *more))
    )


def executor_killer():
    """Executors cannot import this module, so a task takes the function by value."""

    def kill_executor():
        # The worker's parent is the daemon, and that one's is the executor.
        daemon = Path(f"/proc/{os.getppid()}/stat").read_text()
        os.kill(int(daemon.rpartition(")")[2].split()[1]), signal.SIGKILL)
        os._exit(1)

    return kill_executor


@pytest.mark.parametrize("kind", ["map_task", "reduce_task", "rows_task"])
def test_an_executor_that_is_killed_midway_changes_nothing(spark, monkeypatch, kind):
    marker, kill_executor = at("killed"), executor_killer()

    def wrap(name, task):
        def dying(*given):
            for value in task(*given):
                yield value
                if (
                    name == kind
                    and pyspark.TaskContext.get().partitionId() == 0
                    and not os.path.exists(marker)
                ):
                    Path(marker).touch()
                    kill_executor()

        return dying

    with_tasks(monkeypatch, wrap)
    gs.index(at("trips.csv"), at("out"), cells=9)
    expected = gw.index("trips.csv", "expected", cells=9)
    assert rows_of(gs.read(spark, at("out"))) == rows_of(expected.query())
    assert cells_of("out") == cells_of("expected") and os.path.exists(marker)


def check_changes(spark, index):
    """It has the trips and more. Each change must give what one process gives."""
    expected = gw.index(["trips.parquet", "more.parquet"], "expected", overwrite=True)
    fixes = trips()[::9].assign(lat=1.0)
    fixes.to_parquet("fixes.parquet")
    for change in (
        lambda: (
            gs.delete(index, rect=WINDOW, where="id % 3 = 0"),
            expected.delete(rect=WINDOW, where="id % 3 = 0"),
        ),
        lambda: (
            gs.append("file://" + at("fixes.parquet"), index, key="id"),
            expected.append("fixes.parquet", key="id"),
        ),
    ):
        ours, alone = change()
        assert (ours.deleted, ours.replaced) == (alone.deleted, alone.replaced) != (0, 0)
    assert gs.compact(index).files_dropped > 0
    assert rows_of(gs.read(spark, index)) == rows_of(expected.query())


def test_an_executor_that_is_killed_in_each_change_changes_nothing(spark, monkeypatch):
    """A task has written its files by then."""
    gw.index("trips.parquet", "out", cells=2).append("more.parquet")
    markers, kill_executor = at("killed"), executor_killer()

    def wrap(name, task):
        def dying(work):
            answers = task(work)
            files = json.loads(answers[0])["files_dir"].removeprefix("file:")
            kind = json.loads(Path(files).parents[1].joinpath("step-0").read_text())["name"]
            if os.path.isdir(files) and not os.path.exists(f"{markers}/{kind}"):
                Path(markers, kind).mkdir(parents=True, exist_ok=True)
                kill_executor()
            return answers

        return dying if name == "change_task" else task

    with_tasks(monkeypatch, wrap)
    check_changes(spark, at("out"))
    assert len(os.listdir(markers)) == 3 and len(cells_of("out")) == 2 and not hidden()


def test_a_task_that_spark_speculates_changes_nothing(spark, monkeypatch):
    """The first attempt of each job's first task does its work, and then waits for a second."""
    markers = at("attempts")
    os.mkdir(markers)

    def wrap(name, task):
        def straggling(*given):
            values, own = list(task(*given)), pyspark.TaskContext.get()
            marker = Path(markers, f"{name}-{own.stageId()}")
            if own.partitionId() == 0 and own.attemptNumber() > 0:
                marker.touch()
            while own.partitionId() == 0 and not marker.exists():
                time.sleep(0.05)
            return values

        return straggling

    with_tasks(monkeypatch, wrap)
    gs.index([at("trips.parquet"), at("more.parquet")], at("out"), cells=4)
    expected = gw.index(["trips.parquet", "more.parquet"], "expected", cells=4)
    assert cells_of("out") == cells_of("expected")
    assert (
        gs.delete(at("out"), where="id % 2 = 0").deleted
        == expected.delete(where="id % 2 = 0").deleted
    )
    assert gs.compact(at("out"), block_size="32k").files_dropped == 4
    assert rows_of(gs.read(spark, at("out"))) == rows_of(expected.query()) and cells_of("out")
    kinds = {it.rpartition("-")[0] for it in os.listdir(markers)}
    assert kinds == {"map_task", "reduce_task", "change_task", "rows_task"}


def test_a_delete_erases_categories_and_its_errors_are_ours(spark):
    kinds = pd.Categorical(["secret", "rare"] + ["usual"] * (ROWS - 3) + ["rare"])
    gw.index(trips().assign(kind=kinds), "out", cells=4)
    with pytest.raises(gw.InputError, match="row 1: .* does not fit BIGINT"):
        gs.delete(at("out"), where="id * 9223372036854775807 > 5")
    assert gs.delete(at("out"), where="id < 3", count=True).deleted == 3
    assert gs.delete(at("out"), where="id < 3").deleted == 3
    assert set(pd.read_parquet("out")["kind"].cat.categories) == {"rare", "usual"}
    files = [*Path("out").glob("*.*"), *Path("out/_versions").glob("*/*")]
    assert len(files) > 6 and not any(b"secret" in it.read_bytes() for it in files) and not hidden()


def test_a_shuffle_that_loses_a_block_commits_nothing(spark, monkeypatch):
    def wrap(name, task):
        return (lambda it: list(task(it))[1:]) if name == "map_task" else task

    with_tasks(monkeypatch, wrap)
    with pytest.raises(gw.Error, match="records"):
        gs.index(at("trips.csv"), at("out"), cells=9)
    assert not Path("out").exists()


def test_an_executor_without_the_package_says_how_to_ship_it(spark):
    task = pyspark.cloudpickle.dumps(Application(spark).task("map_task"))
    code = "import pickle, sys; sys.modules['gridwright'] = None; pickle.load(sys.stdin.buffer)()"
    ran = subprocess.run([sys.executable, "-c", code], input=task, capture_output=True, check=False)
    assert b"lacks gridwright" in ran.stderr and b"--archives" in ran.stderr


def check_every_job(spark, index):
    gs.index("file://" + at("trips.parquet"), index, cells=4)
    more = spark.read.parquet("file://" + at("more.parquet"))
    assert gs.append(more, index).indexed == ROWS
    both = ["trips.parquet", "more.parquet"]
    assert rows_of(gs.read(spark, index, rect=WINDOW)) == rows_of(gw.query(both, rect=WINDOW))
    found = gs.join(index, "file://" + at("areas.csv"), select="id, area")
    assert rows_of(found) == rows_of(gw.join(both, "areas.csv", select="id, area"))
    check_changes(spark, index)
    return found


def test_paths_without_a_scheme_are_on_the_applications_hdfs(spark, tmp_path):
    script, site = (
        ROOT / "scripts/minicluster",
        tmp_path / "hdfs/core-site.xml",
    )
    with subprocess.Popen([script, site.parent, "--no-yarn"]) as cluster:
        try:
            while not site.exists():
                assert cluster.poll() is None
                time.sleep(0.1)
            name_node = ElementTree.parse(site).findtext("property[name='fs.defaultFS']/value")
            spark.conf.set("fs.defaultFS", name_node)
            spark.conf.set("dfs.replication", "1")
            spark.conf.unset("spark.gridwright.scratch")
            check_every_job(spark, "indexes/trips")
            assert spark.read.parquet("indexes/trips").count() == gw.query("expected").count()
        finally:
            cluster.terminate()


def test_s3_takes_the_applications_settings_and_shows_no_secret(
    spark, tmp_path, capfd, monkeypatch
):
    with minio_server.running(tmp_path) as server:
        spark.conf.set("fs.s3a.endpoint", server.endpoint)
        spark.conf.set("fs.s3a.connection.ssl.enabled", "false")
        spark.conf.set("fs.s3a.access.key", minio_server.KEY)
        spark.conf.set("fs.s3a.secret.key", "another-secret")
        with pytest.raises(PermissionError) as refused:
            gs.read(spark, "s3a://bucket/trips")
        spark.conf.set("fs.s3a.bucket.bucket.secret.key", minio_server.SECRET)
        check_every_job(spark, "s3a://bucket/trips").explain(extended=True)
        assert "-secret" not in str(refused.value) + "".join(capfd.readouterr())
        stagings = server.names("trips/_staging")
        assert not any("owner" in server.names(f"trips/_staging/{it}") for it in stagings)
        spark.conf.set("spark.gridwright.scratch", "s3a://bucket/scratch")
        monkeypatch.setattr(atexit, "register", (at_exit := []).append)
        sides = ["file://" + at(it) for it in ("trips.parquet", "more.parquet")]
        near = {"distance": 0.05, "plane": True, "select": "left.id"}
        assert rows_of(gs.join(*sides, memory="1m", **near)) == rows_of(gw.join(*sides, **near))
        at_exit.pop()()
        # This server has no keys to encrypt with, so it shows that it was asked to.
        for method, refusal in (("AES256", "KMS"), ("CSE-KMS", "has no CSE-KMS encryption")):
            spark.conf.set("fs.s3a.encryption.algorithm", method)
            with pytest.raises(gw.Error, match=refusal):
                gs.index(sides, "s3a://bucket/encrypted")
        assert not server.names("encrypted")
