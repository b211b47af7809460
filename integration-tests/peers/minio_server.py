"""A real S3 server, on loopback."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.request

from pyarrow import fs

KEY, SECRET = "the-test-key", "the-test-secret"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Server:
    def __init__(self, home):
        self.home, self.endpoint = home, f"127.0.0.1:{free_port()}"
        settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off"}
        self.process = subprocess.Popen(
            ["minio", "server", "--quiet", "--address", self.endpoint, home / "data"],
            env={"PATH": os.environ["PATH"], "HOME": str(home), "MINIO_BROWSER": "off", **settings},
        )
        self.env = {
            "PATH": os.environ["PATH"],
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": f"http://{self.endpoint}",
        }
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=f"http://{self.endpoint}",
            allow_bucket_creation=True,
        )

    def is_ready(self):
        assert self.process.poll() is None
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return direct.open(f"http://{self.endpoint}/minio/health/cluster").status == 200
        except OSError:
            return False

    def names(self, prefix):
        found = self.files.get_file_info(fs.FileSelector(f"bucket/{prefix}", allow_not_found=True))
        return sorted(entry.base_name for entry in found)

    def open_uploads(self):
        return list((self.home / "data/.minio.sys/multipart").glob("*/*"))


@contextlib.contextmanager
def running(home):
    server = Server(home)
    try:
        while not server.is_ready():
            time.sleep(0.1)
        server.files.create_dir("bucket")
        yield server
    finally:
        server.process.kill()
        server.process.wait()
