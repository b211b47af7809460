"""An S3 in memory, on 127.0.0.1. It has one bucket, `b`, and no multipart uploads."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape, unescape

GRIDWRIGHT = os.environ["GRIDWRIGHT"]


def error(status, code):
    return status, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>", {}


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query, keep_blank_values=True))
        self.key = unquote(url.path)[len("/b/") :]
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.operation = self.command
        if "list-type" in self.query:
            self.operation = "LIST"
        elif "delete" in self.query:
            self.operation = "DELETE"
        elif "x-amz-copy-source" in self.headers:
            self.operation = "COPY"
        with self.server.lock:
            status, body, headers = self.server.fault(self) or self.server.reply(self)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


class MockS3(ThreadingHTTPServer):
    """`fault` sees each request first, and may give a status, a body and headers as its reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.objects = {}
        self.fault = lambda request: None
        self.lock = threading.Lock()
        # This is the command's whole environment, so no real key, profile or proxy reaches it.
        self.env = {
            "HOME": os.getcwd(),
            "TMPDIR": os.getcwd(),
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_port}",
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        # The client drops the ranges that it has asked for ahead and no longer needs.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def start(self, line):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([GRIDWRIGHT, *line.split()], env=self.env, text=True, **pipes)

    def run(self, line):
        """Gives the exit code, and all that the command printed."""
        with self.start(line) as process:
            printed = "".join(process.communicate(""))
        return process.returncode, printed

    def ok(self, line):
        code, printed = self.run(line)
        assert code == 0, f"{line}: {printed}"
        return printed

    def data_files(self):
        return {key: data for key, data in self.objects.items() if "data_" in key}

    def etag(self, key):
        return f'"{hashlib.md5(self.objects[key]).hexdigest()}"'

    def reply(self, request):
        key = request.key
        if request.operation == "LIST":
            return self.listing(request.query)
        if request.operation == "DELETE":
            keys = [key] if key else re.findall("<Key>(.*?)</Key>", request.body.decode())
            for name in keys:
                self.objects.pop(unescape(name), None)
            deleted = "".join(f"<Deleted><Key>{name}</Key></Deleted>" for name in keys)
            return (204, "", {}) if key else (200, f"<DeleteResult>{deleted}</DeleteResult>", {})
        if request.operation == "COPY":
            source = unquote(request.headers["x-amz-copy-source"]).lstrip("/")[len("b/") :]
            if source not in self.objects:
                return error(404, "NoSuchKey")
            self.objects[key] = self.objects[source]
            return 200, f"<CopyObjectResult><ETag>{self.etag(key)}</ETag></CopyObjectResult>", {}
        if request.operation == "PUT":
            if "If-None-Match" in request.headers and key in self.objects:
                return error(412, "PreconditionFailed")
            self.objects[key] = request.body
            return 200, "", {"ETag": self.etag(key)}
        return self.download(key, request.headers)

    def download(self, key, asked):
        if key not in self.objects:
            return error(404, "NoSuchKey")
        data = self.objects[key]
        headers = {"ETag": self.etag(key), "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        if asked.get("If-Match", headers["ETag"]) != headers["ETag"]:
            return error(412, "PreconditionFailed")
        if "Range" not in asked:
            return 200, data, headers
        first, last = asked["Range"].removeprefix("bytes=").split("-")
        start = int(first) if first else max(len(data) - int(last), 0)
        part = data[start : int(last) + 1] if first and last else data[start:]
        if not part:
            return error(416, "InvalidRange")
        return (
            206,
            part,
            {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}", **headers},
        )

    def listing(self, query):
        prefix = query.get("prefix", "")
        entries = {}
        for key in sorted(key for key in self.objects if key.startswith(prefix)):
            end = key.find("/", len(prefix)) + 1 if query.get("delimiter") else 0
            if end:
                name = f"<Prefix>{escape(key[:end])}</Prefix>"
                entries[key[:end]] = f"<CommonPrefixes>{name}</CommonPrefixes>"
            else:
                facts = f"<Size>{len(self.objects[key])}</Size><ETag>{self.etag(key)}</ETag>"
                facts += "<LastModified>2026-01-01T00:00:00Z</LastModified>"
                entries[key] = f"<Contents><Key>{escape(key)}</Key>{facts}</Contents>"
        names = [name for name in entries if name > query.get("continuation-token", "")]
        page = names[: int(query.get("max-keys", 1000))]
        body = "".join(sorted((entries[name] for name in page), key=lambda xml: "<Prefix>" in xml))
        if page != names:
            body += "<IsTruncated>true</IsTruncated>"
            body += f"<NextContinuationToken>{escape(page[-1])}</NextContinuationToken>"
        return 200, f"<ListBucketResult>{body}</ListBucketResult>", {}
