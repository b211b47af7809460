"""The replies that S3 may give and MinIO does not, and clients that change the bucket meanwhile."""

import itertools
import time
from pathlib import Path

import pytest
from mock_s3 import MockS3, error


def points(count, tag):
    return "x,y,name\n" + "".join(f"{i % 100}.5,{i % 89}.25,{tag}{i}\n" for i in range(count))


@pytest.fixture
def s3(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(points(100, "first"))
    Path("b.csv").write_text(points(10, "second"))
    with MockS3() as server:
        yield server
        server.shutdown()


@pytest.fixture
def appended(s3):
    s3.ok("index a.csv s3://b/i")
    s3.ok("append b.csv s3://b/i")
    return s3


def uploads_data(request):
    return request.operation == "PUT" and "data_" in request.key


def test_a_listing_goes_on_after_an_empty_page(s3):
    def empty_page(request):
        if request.operation == "LIST" and "continuation-token" not in request.query:
            more = "<IsTruncated>true</IsTruncated><NextContinuationToken>a</NextContinuationToken>"
            return 200, f"<ListBucketResult>{more}</ListBucketResult>", {}
        return None

    s3.objects = {f"in/{year}/events/a.csv": points(100, year).encode() for year in (2024, 2025)}
    s3.fault = empty_page
    assert "200 indexed" in s3.ok("index s3://b/in/*/events/*.csv i")


@pytest.mark.parametrize("content", [b"", points(1, "beside").encode()])
def test_an_object_named_like_a_prefix_hides_nothing(s3, content):
    s3.objects = {f"in/{year}/a.csv": points(100, year).encode() for year in (2024, 2025)}
    s3.objects["in/2024"] = content
    assert f"{200 + bool(content)} indexed" in s3.ok("index s3://b/in/ i")
    for inputs in ["in/2024/ s3://b/in/2025/", "in/*/*.csv", "in/2024/*.csv s3://b/in/2025"]:
        assert "200 indexed" in s3.ok(f"index s3://b/{inputs} i --overwrite")


@pytest.mark.parametrize(
    "line", ["index b.csv s3://b/share", "index b.csv s3://b/share --overwrite"]
)
def test_a_build_deletes_no_copies_of_another_index(s3, line):
    s3.ok("index a.csv s3://b/i --cells 2 --format parquet")
    copies = {key.replace("i/", "share/", 1): data for key, data in s3.data_files().items()}
    s3.objects.update(copies)
    assert s3.run(line)[0] == 1
    assert copies.items() <= s3.objects.items()


@pytest.mark.parametrize(
    "line",
    ["index s3://b/a.csv i --overwrite", "join s3://b/a.csv zone.csv --output o.csv --overwrite"],
)
def test_an_input_that_is_replaced_is_not_read_half_old_and_half_new(s3, line):
    def replace_at_the_moment(_):
        if next(requests) == moment:
            s3.objects["a.csv"] = new

    Path("zone.csv").write_text('wkt\n"POLYGON((0 0,200 0,0 200,0 0))"\n')
    old, new = points(150_000, "old").encode(), points(150_000, "new").encode()
    s3.fault = replace_at_the_moment
    for moment in itertools.count(1):
        requests, s3.objects["a.csv"] = itertools.count(), old
        code, printed = s3.run(f"{line} --threads 1")
        if code == 0:
            rows = s3.ok("query i") if "index" in line else Path("o.csv").read_text()
            assert sorted([rows.count("old"), rows.count("new")]) == [0, 150_000], moment
        else:
            assert code == 1 and "while it was read" in printed, printed
        if s3.objects["a.csv"] is old:
            break
    assert code == 0 and moment > 5


def test_an_append_does_not_harm_an_index_that_is_rebuilt_under_it(appended):
    s3 = appended
    Path("c.csv").write_text(points(300, "rebuilt"))
    with s3.start("append - s3://b/i") as append:
        while not any("_staging" in key for key in list(s3.objects)):
            time.sleep(0.01)
        s3.objects.clear()
        s3.ok("index c.csv s3://b/i --cells 4")
        rebuilt = dict(s3.objects)
        assert "the index changed" in append.communicate(points(100, "late"))[1]
    assert s3.objects == rebuilt


def test_an_append_outlasts_half_a_minute_of_503(s3):
    s3.ok("index a.csv s3://b/i")
    end = time.monotonic() + 25
    s3.fault = lambda it: uploads_data(it) and time.monotonic() < end and error(503, "SlowDown")
    s3.ok("append b.csv s3://b/i")
    assert s3.ok("query s3://b/i --count") == "110\n"


def test_a_request_timeout_is_retried_and_another_400_is_not(s3):
    s3.ok("index a.csv s3://b/i")
    faults = [error(400, "RequestTimeout"), error(400, "InvalidArgument")]
    s3.fault = lambda request: uploads_data(request) and faults and faults.pop()
    assert "InvalidArgument" in s3.run("append b.csv s3://b/i")[1]
    s3.ok("append b.csv s3://b/i")
    assert s3.ok("query s3://b/i --count") == "110\n"


def test_a_copy_that_answers_200_with_an_error_or_with_nothing_is_repeated(appended):
    old, faults = appended.data_files(), [error(200, "ServiceUnavailable"), (200, " ", {})] * 2
    appended.fault = lambda request: request.operation == "COPY" and faults and faults.pop()
    appended.ok("compact s3://b/i --keep-for 1h")
    kept = [data for key, data in appended.data_files().items() if "_dropped" in key]
    assert not faults and sorted(kept) == sorted(old.values())


@pytest.mark.parametrize("line", ["compact s3://b/i", "index a.csv b.csv s3://b/i --overwrite"])
def test_a_refused_delete_is_a_failure_that_the_next_change_mends(appended, line):
    appended.fault = lambda request: request.operation == "DELETE" and error(403, "AccessDenied")
    code, printed = appended.run(line)
    assert code == 1 and "version 3 is committed" in printed
    assert appended.ok("query s3://b/i --count") == "110\n"
    appended.fault = lambda _: None
    appended.ok("compact s3://b/i")
    assert len(appended.data_files()) == 1


def test_a_refused_commit_leaves_no_rows(s3):
    s3.ok("index a.csv s3://b/i")
    before = dict(s3.objects)
    s3.fault = lambda it: it.operation == "PUT" and "_versions" in it.key and error(403, "Denied")
    assert s3.run("append b.csv s3://b/i")[0] == 1
    assert s3.objects == before


def test_nothing_replaces_an_index_or_an_object_by_accident(appended):
    def appear(request):
        if request.operation == "PUT":
            appended.objects["o.csv"] = b"precious"

    assert "no records" in appended.run("index - s3://b/i --overwrite")[1]
    appended.fault = appear
    assert "meanwhile" in appended.run("query s3://b/i --output s3://b/o.csv")[1]
    assert appended.objects["o.csv"] == b"precious"
    assert appended.ok("query s3://b/i --count") == "110\n"


@pytest.mark.parametrize("line", ["verify s3://b/i", "query s3://b/i --rect 0,0,50,50"])
def test_the_pages_of_a_parquet_file_share_requests(s3, line):
    Path("many.csv").write_text(points(100_000, "row"))
    s3.ok("index many.csv s3://b/i --format parquet --cells 1 --compress none")
    requests = []
    # A connection reuses its request object, so the values are taken now.
    s3.fault = lambda it: requests.append((it.operation, it.key))
    s3.ok(line)
    assert 0 < sum(verb == "GET" and "data_" in key for verb, key in requests) < 20
