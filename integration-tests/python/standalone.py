"""Spark's own cluster on loopback: a master, and two workers of one core.

Spark speculates only on another host, so the workers go by two names of 127.0.0.1.
"""

import contextlib
import socket
import subprocess
import time
from pathlib import Path

import pyspark
from minio_server import free_port

HOSTS = ("127.0.0.1", "localhost")


@contextlib.contextmanager
def running(work):
    """It gives the master's URL."""
    port = free_port()
    url = f"spark://{HOSTS[0]}:{port}"
    roles = [["master.Master", "--host", HOSTS[0], "--port", str(port)]]
    roles += [
        ["worker.Worker", "--host", it, "--cores", "1", "--memory", "1g", "-d", work / it, url]
        for it in HOSTS
    ]
    with contextlib.ExitStack() as stack:
        for role, *arguments in roles:
            launcher = Path(pyspark.__path__[0], "bin/spark-class")
            command = [launcher, f"org.apache.spark.deploy.{role}", "--webui-port", "0", *arguments]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            if role == "master.Master":
                wait_for(process, port)
        yield url


def wait_for(process, port):
    while True:
        assert process.poll() is None
        with socket.socket() as client:
            if client.connect_ex((HOSTS[0], port)) == 0:
                return
        time.sleep(0.1)
