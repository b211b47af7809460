"""Errors, messages and what an object shows of itself."""

import logging
import pickle
import sys
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import gridwright as gw
import pandas as pd
import pyarrow as pa
import pytest
from gridwright import _progress

BAD = "lon,lat,name\n" + "1,2,a\n" * 50 + "1,north,b\n"


def test_a_bad_record_has_its_place_and_a_keyword_as_its_remedy():
    Path("bad.csv").write_text(BAD)
    with pytest.raises(ValueError, match="skip_bad=True") as caught:
        gw.index("bad.csv", "out")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (type(error), error.path, error.line) == (gw.InputError, "bad.csv", 52)
    assert "--" not in str(caught.value) and not Path("out").exists()
    assert "north" in gw.index("bad.csv", "out", skip_bad=True).info(skipped=True)


def test_an_error_reaches_the_reader_of_a_stream():
    Path("bad.csv").write_text(BAD)
    with pytest.raises((duckdb.Error, gw.InputError), match="bad.csv.*52"):
        duckdb.from_arrow(gw.query("bad.csv", rect=(0, 0, 9, 9))).fetchall()


def test_errors_are_the_built_in_ones():
    with pytest.raises(FileNotFoundError):
        gw.query("nowhere.csv").count()
    index = gw.index("trips.csv", "out", cells=1)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        gw.index("trips.csv", "out")
    data = Path(index.files()[0])
    data.write_bytes(data.read_bytes().replace(b"12.50", b"13.50"))
    for read in (index.verify, index.query().to_arrow):
        with pytest.raises(gw.DamagedError, match=data.name):
            read()


@pytest.mark.parametrize(
    "keywords, kind, message",
    [
        ({"rectangle": (0, 0, 1, 1)}, TypeError, "'rectangle'.*rect"),
        ({"count": True}, TypeError, r"call count\(\)"),
        ({"rect": (0, 0, 1)}, gw.UsageError, "rect="),
        ({"rect": (0, 0, 1, 1), "intersects": "POINT (0 0)"}, gw.UsageError, "cannot be used with"),
        ({"distance": 3}, gw.UsageError, "near="),
        ({"threads": 0}, gw.UsageError, "threads="),
        ({"skip_bad": "perhaps"}, gw.UsageError, "skip_bad="),
        ({"where": object()}, TypeError, "where="),
        ({"where": "fair > 1"}, ValueError, "fare"),
        ({"x": "lon"}, gw.UsageError, "y="),
    ],
)
def test_a_wrong_keyword_is_named_as_a_keyword(keywords, kind, message):
    with pytest.raises(kind, match=message) as caught:
        gw.query("trips.csv", **keywords).count()
    assert "--" not in str(caught.value)


def test_a_wrong_input_is_named():
    with pytest.raises(TypeError, match="not int"):
        gw.query(3)
    with pytest.raises(gw.InputError, match="'mixed'"):
        gw.query(pd.DataFrame({"x": [1, 2], "y": [1, 2], "mixed": [1, "a"]})).count()
    with pytest.raises(gw.Error, match="geometry="):
        gw.index(pd.DataFrame({"name": ["a"]}), "out")


def test_the_callers_exception_reaches_the_caller_and_commits_nothing():
    batch = pa.record_batch({"x": [1.0], "y": [2.0]})

    def failing():
        def batches():
            yield batch
            raise ZeroDivisionError("the feed")

        return pa.RecordBatchReader.from_batches(batch.schema, batches())

    class Foreign:
        def __arrow_c_stream__(self, requested_schema=None):
            return failing().__arrow_c_stream__()

    index = gw.index(batch, "old")
    for make, kind in ((failing, ZeroDivisionError), (Foreign, gw.InputError)):
        for call in (lambda it: gw.index(it, "new"), index.append):
            with pytest.raises(kind, match="the feed"):
                call(make())
    assert not Path("new").exists() and index.query().count() == 1


def test_messages_go_to_logging(caplog, capfd):
    with caplog.at_level(logging.INFO, "gridwright"):
        gw.index("trips.csv", "out")
    assert "7 records read" in caplog.text
    assert capfd.readouterr() == ("", "")


def test_long_work_shows_a_bar_in_a_terminal_alone(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "DELAY", 0)
    gw.query("trips.csv").to_arrow()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    gw.query("trips.csv").to_arrow()
    shown = capsys.readouterr().err
    assert shown.startswith("\rgridwright [") and shown.endswith("\r\x1b[K")


def test_what_a_notebook_shows_keeps_users_text_as_text():
    name = "<script>&"
    index = gw.index(pd.DataFrame({name: [1.0], "y": [2.0]}), name, x=name, y="y")
    page = ElementTree.fromstring(f"<body>{index._repr_html_()}</body>")
    tags = {it.tag.rpartition("}")[2] for it in page.iter()}
    assert "svg" in tags and "script" not in tags
    assert name in "".join(page.itertext())
    assert "1 records" in repr(index) and "rect=" in repr(index.query(rect=(0, 0, 1, 1)))
    assert index.plot("map.png")._repr_png_() == Path("map.png").read_bytes()
