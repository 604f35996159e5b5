import datetime
import decimal
import hashlib

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest

import hfilekit

MOMENT = datetime.datetime(2024, 1, 31, 1, 2, 3, 4000, datetime.timezone.utc)
PEOPLE = pyarrow.table(
    {
        "id": pyarrow.array([1, 2, 3]),
        "at": pyarrow.array([MOMENT, None, MOMENT], pyarrow.timestamp("ms", "UTC")),
        "bytes": [b"\0\xff", None, b"a"],
        "d": [1e-7, None, -2.5],
        "f": pyarrow.array([1.5, None, 0], pyarrow.float32()),
        "i": pyarrow.array([-7, None, 2**31 - 1], pyarrow.int32()),
        "name": ["Ada", "Zoë", None],
        "ok": [True, None, False],
        "price": pyarrow.array([decimal.Decimal("-1.50"), None, decimal.Decimal("1280.25")], pyarrow.decimal128(38, 2)),
        "s": pyarrow.array([-3, None, 4], pyarrow.int16()),
    }
)


def test_every_reader_gets_what_was_imported(hbase):
    table = hbase.name()
    pyarrow.parquet.write_table(PEOPLE, "in.parquet")
    hfilekit.bulk_import("in.parquet", row_key="id", table=table, splits=[(2).to_bytes(8, "big")])

    people = hfilekit.scan(table=table)
    assert people.columns == PEOPLE.column_names
    assert pyarrow.table(people) == PEOPLE
    assert polars.DataFrame(people).equals(polars.DataFrame(PEOPLE))
    assert pandas.DataFrame.from_arrow(people).equals(PEOPLE.to_pandas())
    assert duckdb.sql("select sum(price), max(name) from people").fetchall() == [(decimal.Decimal("1278.75"), "Zoë")]

    assert hfilekit.scan(table=table, out="out.parquet").rows == 3
    assert pyarrow.parquet.read_table("out.parquet") == PEOPLE
    assert polars.read_parquet("out.parquet").equals(polars.DataFrame(PEOPLE))
    assert duckdb.sql("select id from 'out.parquet' where price > 0 and id > 1").fetchall() == [(3,)]
    hfilekit.scan(table=table, out="out.arrow")
    assert pyarrow.feather.read_table("out.arrow") == PEOPLE
    hfilekit.scan(table=table, key=[], out="empty.parquet")
    assert pyarrow.parquet.read_table("empty.parquet").column_names == PEOPLE.column_names

    assert pyarrow.table(hfilekit.scan(table=table, key=[3, 1], select="s")).to_pydict() == {"id": [1, 3], "s": [-3, 4]}
    assert hfilekit.scan(table=table, key=(2,), count=True) == 1
    assert hfilekit.scan(table=table, until=MOMENT, count=True) == 0
    with pytest.raises(hfilekit.UsageError, match="no such field"):
        hfilekit.scan(table=table, select="nmae")
    with pytest.raises(OSError, match=r"row \\x00.*does not fit the type int"):
        pyarrow.table(hfilekit.scan(table=table, no_catalog=True, type={"name": "int"}))
    with pytest.raises(OSError, match='type="row=binary" reads keys whole'):
        pyarrow.table(hfilekit.scan(table=table, no_catalog=True, type={"row": "int"}))


def test_every_reader_takes_parquet_whose_chunks_differ_in_codec(hbase):
    table = hbase.name()
    ids = [f"{n:05}" for n in range(9001)]
    hashes = [None if n % 7 == 0 else hashlib.sha256(id.encode()).hexdigest() for n, id in enumerate(ids)]
    rows = pyarrow.table({"id": ids, "hash": hashes, "same": ["some words " * 3] * len(ids)})
    hfilekit.bulk_import(rows, row_key="id", table=table, splits=["08990"])

    hfilekit.scan(table=table, out="out.parquet")
    groups = pyarrow.parquet.read_metadata("out.parquet")
    assert [groups.row_group(i).column(1).compression for i in range(2)] == ["ZSTD", "SNAPPY"]
    assert pyarrow.parquet.read_table("out.parquet") == rows
    assert polars.read_parquet("out.parquet").equals(polars.DataFrame(rows))
    assert duckdb.sql("select hash from 'out.parquet' order by id").fetchall() == [(hash,) for hash in hashes]


def test_ctrl_c_ends_the_wait_for_a_cluster(python):
    program = """
import os, signal, socket, threading, hfilekit
silent = socket.create_server(("127.0.0.1", 0))
connections = []
def interrupt():
    connections.append(silent.accept())
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    hfilekit.scan(table="t", zookeeper="127.0.0.1:%d" % silent.getsockname()[1], retries=-1)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert python(program) == "interrupted\n"


def test_ctrl_c_in_mid_stream_is_an_error_and_no_short_result(hbase, python):
    table = hbase.name()
    hfilekit.bulk_import([{"id": row, "v": "1"} for row in "az"], row_key="id", table=table, splits=["m"])
    # Both calls are C's, so the signal is still pending when the reader asks for its second batch.
    program = f"""
import ctypes, functools, operator, signal, pyarrow, hfilekit
reader = pyarrow.RecordBatchReader.from_stream(hfilekit.scan(table="{table}"))
print(reader.read_next_batch().num_rows)
interrupt = functools.partial(getattr(ctypes.CDLL(None), "raise"), signal.SIGINT)
try:
    list(map(operator.methodcaller("__call__"), [interrupt, reader.read_all]))
except OSError as error:
    print("the scan was interrupted" in str(error))
print(pyarrow.table(hfilekit.scan(table="{table}")).num_rows)
"""
    assert python(program).split() == ["1", "True", "2"]
