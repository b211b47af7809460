"""The executable against a real S3 server, on loopback."""

import os
import select
import signal
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

import duckdb
import pytest
from minio_server import KEY, SECRET, free_port, running

GRIDWRIGHT = os.environ["GRIDWRIGHT"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def shell(server, tmp_path):
    def run(script, code=0, **env):
        path = f"{Path(GRIDWRIGHT).parent}:{server.env['PATH']}"
        ran = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            env={**server.env, "PATH": path, **env},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert ran.returncode == code, ran.stderr
        return ran.stdout + ran.stderr

    return run


def test_every_command_takes_both_schemes(shell, server):
    shell("""
        gridwright generate point 900000 >in
        gridwright index in s3://bucket/large --cells 1
        gridwright index s3a://bucket/large 's3://bucket/a b+é' --cells 4 --sindex rtree
        for index in s3://bucket/large 's3a://bucket/a b+é/'; do
          gridwright verify "$index"
          cmp <(gridwright query "$index" | sort) <(sort in)
        done
        gridwright info s3://bucket/large
        gridwright plot s3://bucket/large s3://bucket/picture.svg
        head -500 in >few
        gridwright plan few s3://bucket/plan --cells 2
        gridwright map --plan s3://bucket/plan <few |
          gridwright reduce --plan s3://bucket/plan --output s3://bucket/piped
        gridwright commit s3://bucket/piped
        gridwright query s3://bucket/piped --output s3://bucket/raw/few.parquet
        gridwright append few s3://bucket/piped
        gridwright index few s3://bucket/piped --overwrite --sindex grid
        test "$(gridwright join 's3://bucket/raw/*.parquet' s3://bucket/piped --count)" = 500
    """)
    assert not server.open_uploads()


def test_a_build_is_a_version(shell, server):
    shell("printf 'x,y\\n1,2\\n' >one; printf 'x,y\\n3,4\\n5,6\\n' >two")
    server.files.open_output_stream("bucket/built/c00000000100000000dead_data_00001").close()
    assert "already exists" in shell("gridwright index one s3://bucket/built", 1)
    server.files.open_output_stream("bucket/built/_staging/c00000000100000000dead_x/owner").close()
    assert "not an index" in shell("gridwright query s3://bucket/built", 1)
    shell("gridwright index one s3://bucket/built")
    assert "already exists" in shell("gridwright index two s3://bucket/built", 1)
    shell("gridwright index two s3://bucket/built --overwrite --sindex hilbert --format csv")
    data, *rest = reversed(server.names("built"))
    assert data.endswith("_data_00001.csv")
    assert sorted(rest) == [
        "_SUCCESS",
        "_gridwright.json",
        "_hilbert.wkt",
        "_inputs.json",
        "_master.hilbert",
        "_versions",
    ]
    for name in ("_SUCCESS", "_gridwright.json", "_master.hilbert"):
        server.files.delete_file(f"bucket/built/{name}")
    assert shell("gridwright query s3://bucket/built") == "x,y\n3,4\n5,6\n"
    shell("gridwright compact s3://bucket/built")
    assert len(server.names("built")) == 7

    server.files.open_output_stream("bucket/mine/notes").close()
    assert "not an index" in shell("gridwright index one s3://bucket/mine --overwrite", 1)


def test_a_listing_has_several_pages(shell):
    shell("gridwright generate point 20000 | gridwright index - s3://bucket/paged --cells 1100")
    assert "20000 records" in shell("gridwright verify s3://bucket/paged")


def test_racing_appends_leave_each_row_once_for_duckdb(shell, server, tmp_path):
    script = Path(__file__).parents[1] / "racing-appends"
    shell(f"'{script}' gridwright s3://bucket/raced --format parquet")
    (tmp_path / "copy").mkdir()
    for name in server.names("raced"):
        if name.endswith(".parquet"):
            with server.files.open_input_stream(f"bucket/raced/{name}") as file:
                (tmp_path / "copy" / name).write_bytes(file.read())
    counts = duckdb.connect().execute(
        "select count(*), count(distinct id) from read_parquet(?)", [f"{tmp_path}/copy/*"]
    )
    # The script deletes the rows of its first batch whose numbers start with 1 or 3.
    left = 17 * 400 - 2 * 111
    assert counts.fetchone() == (left, left)


def test_an_interrupted_build_leaves_no_object_and_no_upload(shell, server, tmp_path):
    shell("gridwright generate wkt 150000 >in")
    build = subprocess.Popen(
        [GRIDWRIGHT, "index", "in", "s3://bucket/stopped", "--cells", "1", "--compress", "gzip"],
        env=server.env,
        cwd=tmp_path,
    )
    while not server.open_uploads():
        assert build.poll() is None
        time.sleep(0.01)
    build.send_signal(signal.SIGINT)
    assert build.wait() == 130
    assert not server.open_uploads()
    assert server.names("stopped") == []


def test_an_upload_whose_part_is_refused_is_aborted(shell, server):
    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(server.endpoint.split(":")) as upstream:
                other = {self.request: upstream, upstream: self.request}
                while True:
                    source = select.select(other, [], [])[0][0]
                    data = source.recv(1 << 16)
                    if not data or b"partNumber=2" in data[:400]:
                        return
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        said = shell(
            "gridwright generate wkt 30000 | gridwright index - s3://bucket/refused --cells 1",
            1,
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{proxy.server_address[1]}",
        )
        proxy.shutdown()
    assert "cannot write s3://bucket/refused/" in said
    assert not server.open_uploads()
    assert server.names("refused") == []


@pytest.mark.parametrize(
    ("index", "env", "cause"),
    [
        ("s3://bucket/large", {"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, "AWS_SECRET_ACCESS_KEY"),
        ("s3://bucket/large", {"AWS_SESSION_TOKEN": "a-wrong-token"}, "AWS_ACCESS_KEY_ID"),
        ("s3://no-bucket/large", {}, "the bucket does not exist"),
        (
            "s3://bucket/large",
            {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"},
            "cannot be reached",
        ),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is(shell, index, env, cause):
    said = shell(f"echo 1,2 | gridwright index - {index}", 1, RUST_LOG="trace", **env)
    assert cause in said
    assert not any(secret in said for secret in (KEY, SECRET, "a-wrong"))


def test_a_silent_endpoint_is_given_up(shell):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = f"http://127.0.0.1:{silent.getsockname()[1]}"
        said = shell("gridwright info s3://bucket/large", 1, AWS_ENDPOINT_URL=endpoint)
    assert "cannot be reached" in said
