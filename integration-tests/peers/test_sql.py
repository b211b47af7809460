"""Expressions give DuckDB's rows, or an error where DuckDB has one."""

import datetime
import math
import random
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from commands import GRIDWRIGHT, run

LONG = "z" * 300
WORDS = ["", "a", "A", "ab", "b%", "a_b", "Ünï", "12", "-3", "2.5", " 7", LONG + "a", LONG + "b"]
DAYS = [(1969, 12, 31), (2023, 1, 1), (2024, 2, 29), (2024, 3, 1), (2024, 12, 30)]
TIMES = [datetime.datetime(*day, *at) for day in DAYS for at in ((0, 0), (13, 30, 59, 250_000))]
DECIMALS = [Decimal(it) for it in ("0", "1.25", "-1.25", "2.5", "0.05", "99999.99", "-7")]
VALUES = {
    "tiny": (pa.int8(), [0, 1, -1, 2, 7, 100, 127, -128]),
    "byte": (pa.uint8(), [0, 1, 3, 200, 255]),
    "whole": (pa.int32(), [0, 1, -1, 5, -7, 12, 1000, 2**31 - 1]),
    "big": (pa.int64(), [0, 2, -3, 10, 2**40, 2**53 + 1, -(2**63)]),
    "price": (pa.decimal128(9, 2), DECIMALS),
    "amount": (pa.decimal128(24, 5), [*DECIMALS, Decimal("1234567890123456.00001")]),
    "single": (pa.float32(), [0.0, 0.1, -2.5, 3.5, 1e10]),
    "double": (pa.float64(), [0.0, 0.1, 0.5, 2.5, -1.5, 1e300, math.nan, math.inf]),
    "word": (pa.string(), WORDS),
    "flag": (pa.bool_(), [True, False]),
    "day": (pa.date32(), [datetime.date(*it) for it in DAYS]),
    "at": (pa.timestamp("us"), TIMES),
}
NUMBERS = ["tiny", "byte", "whole", "big", "price", "amount", "single", '"double"', "nested.n"]
LITERALS = ["0", "1", "2", "-3", "7", "300", "2.5", "0.1", "-1.25", "1e3", "99999999999", "NULL"]
MOMENTS = ["'2024-02-29'", "DATE '2024-03-01'", "TIMESTAMP '2024-02-29 13:30:59.25'"]
TYPES = ["TINYINT", "INTEGER", "BIGINT", "DOUBLE", "DECIMAL(12,1)", "UTINYINT"]
SIGNS = ["=", "<>", "<", "<=", ">", ">="]


def table(seed, rows=60):
    chance = random.Random(seed)

    def column(kind, values):
        # Runs of few values let the statistics of a row group rule it out.
        some = [chance.sample([*values, None], 2) for _ in range(0, rows, 10)]
        return pa.array([chance.choice(some[row // 10]) for row in range(rows)], kind)

    columns = {name: column(*it) for name, it in VALUES.items()}
    nested = [{"n": it} for it in range(3)] + [{"n": None}]
    columns["nested"] = column(pa.struct([("n", pa.int16())]), nested)
    places = [float(it) for it in range(rows)]
    return pa.table({"id": range(rows), "x": places, "y": places, **columns})


class Writer:
    """Makes random expressions of each sort."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice

    def one_of(self, depth, leaves, branches):
        if depth == 0 or self.chance.random() < 0.25:
            return self.pick(leaves)
        return self.pick(branches)(depth - 1)

    def number(self, depth):
        number, test, pick = self.number, self.test, self.pick
        return self.one_of(
            depth,
            NUMBERS * 2 + LITERALS,
            [
                lambda d: f"({number(d)} {pick(['+', '-', '*'])} {number(d)})",
                lambda d: f"({number(d)} {pick(['/', '//', '%'])} {number(d)})",
                lambda d: f"{pick(['abs', 'round', '-'])}({number(d)})",
                lambda d: f"round({number(d)}, {pick([1, 2, -1])})",
                lambda d: f"coalesce({number(d)}, {number(d)})",
                lambda d: f"CASE WHEN {test(d)} THEN {number(d)} ELSE {number(d)} END",
                lambda d: f"{pick(['CAST', 'TRY_CAST'])}({number(d)} AS {pick(TYPES)})",
                lambda d: f"TRY_CAST({self.text(d)} AS {pick(TYPES)})",
                lambda d: f"extract({pick(['year', 'week', 'dow', 'hour'])} FROM {self.moment(d)})",
            ],
        )

    def text(self, depth):
        return self.one_of(
            depth,
            ["word", "word", "'a'", "'Ab'", f"'{LONG}a'"],
            [
                lambda d: f"{self.pick(['lower', 'upper'])}({self.text(d)})",
                lambda d: f"coalesce({self.text(d)}, {self.text(d)})",
                lambda d: f"CAST({self.pick([*NUMBERS, 'day', 'flag'])} AS VARCHAR)",
                lambda d: f"CASE tiny WHEN 1 THEN {self.text(d)} WHEN 2 THEN 'two' END",
            ],
        )

    def moment(self, depth):
        units = ["hour", "day", "week", "month", "quarter", "year"]
        return self.one_of(
            depth,
            ["day", '"at"'],
            [
                lambda d: f"date_trunc('{self.pick(units)}', {self.moment(d)})",
                lambda d: f"CAST({self.moment(d)} AS {self.pick(['DATE', 'TIMESTAMP'])})",
            ],
        )

    def test(self, depth):
        number, test, pick = self.number, self.test, self.pick
        patterns = ["'a%'", "'_'", "'%b'", "'ü%'", "'b!%' ESCAPE '!'"]
        return self.one_of(
            depth,
            ["flag", "tiny > 1", "word IS NULL"],
            [
                lambda d: f"({number(d)} {pick(SIGNS)} {number(d)})",
                lambda d: f"({pick(NUMBERS)} {pick(SIGNS)} {pick(LITERALS)})",
                lambda d: f"({self.text(d)} {pick(SIGNS)} {self.text(d)})",
                lambda d: f"({self.moment(d)} {pick(SIGNS)} {pick(MOMENTS)})",
                lambda d: f"({test(d)} {pick(['AND', 'OR'])} {test(d)})",
                lambda d: f"(NOT {test(d)})",
                lambda d: f"({number(d)} IS {pick(['', 'NOT '])}NULL)",
                lambda d: f"({number(d)} {pick(['', 'NOT '])}IN ({number(0)}, {number(0)}, 1))",
                lambda d: f"({number(d)} {pick(['', 'NOT '])}BETWEEN {number(0)} AND {number(0)})",
                lambda d: (
                    f"({self.text(d)} {pick(['LIKE', 'ILIKE', 'NOT LIKE'])} {pick(patterns)})"
                ),
            ],
        )

    def value(self, depth):
        return self.pick([self.number, self.number, self.text, self.moment, self.test])(depth)

    def aggregate(self):
        return self.pick(
            [
                f"{self.pick(['sum', 'avg'])}({self.pick(NUMBERS)})",
                f"{self.pick(['min', 'max', 'count'])}({self.value(1)})",
                f"count(DISTINCT {self.value(1)})",
                "count(*) * 2",
            ]
        )


def ours(*words):
    """Gives the rows, or the message of a failure."""
    command = [GRIDWRIGHT, *words, "--format", "arrow", "--threads", "1"]
    ran = subprocess.run(command, capture_output=True, check=False)
    assert b"internal error" not in ran.stderr, words
    if ran.returncode:
        return ran.stderr.decode()
    return [tuple(it.values()) for it in pa.ipc.open_stream(ran.stdout).read_all().to_pylist()]


def theirs(database, sql):
    try:
        return database.execute(sql).fetchall()
    except duckdb.Error as error:
        return str(error)


def is_same(own, other):
    if isinstance(own, float) and isinstance(other, float):
        return math.isclose(own, other, rel_tol=1e-12) or (math.isnan(own) and math.isnan(other))
    return own == other and isinstance(own, float) == isinstance(other, float)


def difference(own, other):
    if isinstance(own, str) or isinstance(other, str):
        agree = isinstance(own, str) and isinstance(other, str)
        return None if agree else (str(own)[:200], str(other)[:200])
    if len(own) != len(other):
        return f"{len(own)} rows, and not {len(other)}"
    return next((it for it in zip(own, other) if not all(map(is_same, *it))), None)


def oracle(**tables):
    """Its optimiser would drop some failing expressions unevaluated."""
    database = duckdb.connect(config={"threads": 1})
    for name, rows in tables.items():
        database.register("given", rows)
        database.execute(f"CREATE TABLE {name} AS FROM given")
    database.execute("PRAGMA disable_optimizer")
    return database


@pytest.mark.parametrize("seed", range(6))
def test_random_expressions(seed):
    rows, writer, wrong, answered = table(seed), Writer(seed), [], 0
    pq.write_table(rows, "t.parquet")
    database = oracle(t=rows)
    for _ in range(150):
        value = writer.value(2)
        own = ours("query", "t.parquet", "--select", f"id, {value} AS v")
        found = difference(own, theirs(database, f"SELECT id, {value} FROM t ORDER BY id"))
        wrong += [(value, found)] if found else []
        answered += isinstance(own, list)
    assert not wrong, "\n".join(map(str, wrong))
    assert answered > 100


@pytest.mark.parametrize("seed", range(3))
def test_random_groups(seed):
    rows, writer, wrong = table(seed), Writer(seed), []
    pq.write_table(rows, "t.parquet")
    database = oracle(t=rows)
    for _ in range(60):
        key = writer.pick(["word", "day", "flag", '"double"', writer.moment(1), writer.test(1)])
        items = f"{key} AS k, {writer.aggregate()} AS a, {writer.aggregate()} AS b"
        own = ours("query", "t.parquet", "--select", items, "--group-by", "k")
        found = difference(own, theirs(database, f"SELECT {items} FROM t GROUP BY k ORDER BY k"))
        wrong += [(items, found)] if found else []
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize("seed", range(3))
def test_pruning_changes_no_answer(seed):
    rows, writer, wrong = table(seed), Writer(seed), []
    pq.write_table(rows, "arrow.parquet", row_group_size=10)
    pq.write_table(rows, "none.parquet", row_group_size=10, write_statistics=False)
    run("index arrow.parquet index --cells 6")
    database = oracle(t=rows)
    Path("duck").mkdir()
    for part in range(6):
        database.execute(f"COPY (FROM t WHERE id // 10 = {part}) TO 'duck/{part}.parquet'")
    for _ in range(70):
        condition = writer.test(1)
        expected = theirs(database, f"SELECT id FROM t WHERE {condition} ORDER BY id")
        if isinstance(expected, str):
            continue
        for source in ("arrow.parquet", "none.parquet", "duck", "index"):
            own = ours("query", source, "--select", "id", "--where", condition)
            found = difference(own if isinstance(own, str) else sorted(own), expected)
            wrong += [(source, condition, found)] if found else []
    assert not wrong, "\n".join(map(str, wrong))


def test_a_row_group_that_cannot_pass_is_not_read():
    rows = pa.table({"x": [1.0] * 300, "y": [2.0] * 300, "n": range(300), "t": ["7"] * 299 + ["?"]})
    pq.write_table(rows, "t.parquet", row_group_size=100)
    chunk = pq.read_metadata("t.parquet").row_group(1).column(2)
    with open("t.parquet", "r+b") as file:
        file.seek(chunk.data_page_offset)
        file.write(b"\xff" * 20)
    assert run("query t.parquet --where 'n < 100 OR n >= 250' --count") == "150\n"
    assert "t.parquet" in run("query t.parquet --where 'n < 101' --count", code=1)
    bad = "query t.parquet --count --where 'n NOT BETWEEN 100 AND 199 AND t::INT > 0'"
    assert "row 300" in run(bad, code=1)


@pytest.mark.parametrize("source", ["t.csv", "text", "t.geojson"])
def test_text_answers_as_its_table_does(source):
    rows = table(9).select(["id", "x", "y", "whole", "flag", "day", "at"])
    rows = rows.append_column("word", pa.array(["a", "Ab", None, "b,c", "ü"] * 12))
    pyarrow.csv.write_csv(rows, "t.csv")
    run("index t.csv text --cells 3")
    run("query t.csv --output t.geojson")
    database = oracle(t=rows)
    for condition in [
        "whole > 4.5",
        "flag AND word ILIKE 'a%'",
        "\"at\" >= '2024-02-29' OR word IS NULL",
        "extract(year FROM day) = 2024 AND x + y < 70",
        "word IN ('b,c', 'ü')",
    ]:
        items = "word, count(*), sum(whole), min(day), max(id / 2)"
        own = ours("query", source, "--where", condition, "--select", items, "--group-by", "1")
        sql = f"SELECT {items} FROM t WHERE {condition} GROUP BY 1 ORDER BY 1"
        assert own and not difference(own, theirs(database, sql)), condition


@pytest.mark.parametrize("keeps_unmatched", [False, True])
@pytest.mark.parametrize("source", ["parquet", "csv"])
def test_a_condition_on_a_join_is_where(keeps_unmatched, source):
    chance = random.Random(1)

    def side(name, count):
        values = [chance.choice([None, 1, 2, 3]) for _ in range(count)]
        places = [[float(chance.randrange(9)) for _ in range(count)] for _ in "xy"]
        return pa.table({"id": range(count), name: values, "x": places[0], "y": places[1]})

    left, right = side("a", 200), side("b", 20)
    write = pq.write_table if source == "parquet" else pyarrow.csv.write_csv
    write(left, f"l.{source}")
    write(right, f"r.{source}")
    database = oracle(l=left, r=right)
    gap = "sqrt((l.x - r.x) ** 2 + (l.y - r.y) ** 2)"
    pairs = f"""SELECT l.id i, r.id j, a, b, {gap} distance
        FROM l {"LEFT" if keeps_unmatched else ""} JOIN r ON {gap} <= 1"""
    words = ["join", f"l.{source}", f"r.{source}", "--distance", "1"]
    words += ["--keep-unmatched"] * keeps_unmatched
    for condition in ["a > 1", "b > 1", "b IS NULL", "a = b", "a < 3 AND b > 1 AND distance > 0"]:
        items = "left.id AS i, right.id AS j, coalesce(a, 0) + b AS c"
        own = ours(*words, "--select", items, "--where", condition)
        sql = f"SELECT i, j, coalesce(a, 0) + b FROM ({pairs}) WHERE {condition}"
        assert sorted(own, key=str) == sorted(theirs(database, sql), key=str), condition
        assert run(f"{' '.join(words)} --count --where '{condition}'") == f"{len(own)}\n"
        items = "b, count(*), count(a), avg(distance)"
        own = ours(*words, "--select", items, "--where", condition, "--group-by", "b")
        sql = f"SELECT {items} FROM ({pairs}) WHERE {condition} GROUP BY b ORDER BY b"
        assert not difference(own, theirs(database, sql)), condition


def test_groups_beyond_the_memory_are_all_there():
    count = 120_000
    keys = [f"key {it * 7919 % 40_000}" for it in range(count)]
    rows = pa.table({"x": [1.0] * count, "y": [2.0] * count, "k": keys, "n": range(count)})
    rows = rows.append_column("huge", pa.array([2**63 - 1] * count))
    pq.write_table(rows, "t.parquet", row_group_size=20_000)
    items = "k, count(DISTINCT n % 2), sum(huge), min(n)"
    run(f"query t.parquet --group-by k --select '{items}' --memory 1m --output o.parquet")
    own = [tuple(it.values()) for it in pq.read_table("o.parquet").to_pylist()]
    assert own == theirs(oracle(t=rows), f"SELECT {items} FROM t GROUP BY k ORDER BY k")
