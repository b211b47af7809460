"""Groups and ACLs, which the shell's own tools cannot set."""

import os
import struct
import subprocess
from pathlib import Path

ACL = "system.posix_acl_access"
NO_ID = 0xFFFFFFFF


def run(line):
    subprocess.run([os.environ["GRIDWRIGHT"], *line.split()], check=True)


def test_a_group_and_an_acl_outlast_every_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    group = 4321 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    # One other user may read. The mode then shows 640, though the group may not.
    entries = [(1, 6, NO_ID), (2, 4, 1234), (4, 0, NO_ID), (16, 4, NO_ID), (32, 0, NO_ID)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    Path("a").write_text("1,2\n")
    Path("b").write_text("3,4\n")
    run("index a i")
    run("query i --output o.csv")
    for path in [*Path("i").iterdir(), Path("o.csv")]:
        os.chown(path, -1, group)
        os.setxattr(path, ACL, acl)
    for line in [
        "append b i",
        "compact i",
        "index a i --overwrite",
        "query i --output o.csv --overwrite",
    ]:
        run(line)
        for path in [*filter(Path.is_file, Path("i").rglob("*")), Path("o.csv")]:
            assert (path.stat().st_gid, os.getxattr(path, ACL)) == (group, acl), (line, path)
