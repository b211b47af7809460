"""The same index on a MinIO server on loopback, and on local disk."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .geoparquet import CELLS, PICKUP, spatialbench
from .harness import GRIDWRIGHT, Bench, Command, ratio

KEY, SECRET = "benchmark-key", "benchmark-secret"
# A tenth of the world.
WINDOW = "-10,30,110,70"


@contextmanager
def minio(home: Path) -> Iterator[Command]:
    """Gives the executable, with an environment that leads it to the server."""
    program = shutil.which("minio") or sys.exit("minio is missing; install it as .ci/run does")
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    (home / "data/bucket").mkdir(parents=True, exist_ok=True)
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off"}
    server = subprocess.Popen(
        [program, "server", "--quiet", "--address", address, home / "data"],
        env={"PATH": os.environ["PATH"], "HOME": str(home), "MINIO_BROWSER": "off", **settings},
    )
    try:
        # The client tries again if that is too short.
        time.sleep(2)
        keys = [f"AWS_ACCESS_KEY_ID={KEY}", f"AWS_SECRET_ACCESS_KEY={SECRET}"]
        yield ["env", "-i", *keys, f"AWS_ENDPOINT_URL=http://{address}", GRIDWRIGHT]
    finally:
        server.kill()
        server.wait()
        shutil.rmtree(home)


def all_rows(bench: Bench) -> None:
    trips, buildings = spatialbench(bench, "trip"), spatialbench(bench, "building")
    places = {"s3": "s3://bucket/trips", "local": str(bench.work / "trips")}
    near: Command = [buildings, "--right-geometry", "b_boundary", "--distance", "0.0045", "--count"]
    questions: dict[str, tuple[str, Command]] = {
        "A tenth of the world": ("query", ["--rect", WINDOW, "--output", bench.out / "o.parquet"]),
        "A window of a few rows": ("query", ["--rect", "10,50,10.5,50.5"]),
        "A join": ("join", near),
        "`verify`": ("verify", []),
    }
    with minio(bench.work / "minio") as gridwright:
        for place in places.values():
            bench.run(
                [*gridwright, "index", trips, place, *PICKUP, f"--cells={CELLS}", "--overwrite"]
            )
        for work, (command, words) in questions.items():
            lines = {name: [*gridwright, command, place, *words] for name, place in places.items()}
            runs = bench.race({name: bench.in_new_out(line) for name, line in lines.items()})
            ratio(f"{work}, on MinIO / on local disk", runs["s3"], runs["local"], "<= 2")
    shutil.rmtree(places["local"])
