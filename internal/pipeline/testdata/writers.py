"""Has other programs write, in the current folder, the inputs of writers_slow_test.go.

Unless a comment says otherwise, each holds the one row key=a, value=new. The tables held others before.
"""

import json
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path

import deltalake
import fastavro
import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet as pq
import pyarrow.parquet.encryption
from pyiceberg.catalog.sql import SqlCatalog
from pyspark.sql import SparkSession

OLD = pa.table({"key": ["b", "a"], "value": ["erase me", "old"]})
NEW = pa.table({"key": ["a"], "value": ["new"]})
CSV = b"key,value\na,new\n"


def files():
    pyarrow.orc.write_table(NEW, "orc")
    pyarrow.orc.write_table(NEW, "orc-zstd", compression="zstd")
    pyarrow.feather.write_feather(NEW, "feather", version=1)
    for name, plain in (("encrypted", False), ("encrypted-columns", True)):
        keys = pyarrow.parquet.encryption.create_encryption_properties(bytes(range(16)), plaintext_footer=plain)
        pq.write_table(NEW, name, encryption_properties=keys)
    NEW.to_pandas().to_excel("sheet.xlsx", index=False)
    Path("sheet.xlsx").rename("sheet")
    schema = {"type": "record", "name": "r", "fields": [{"name": name, "type": "string"} for name in NEW.column_names]}
    for codec in ("deflate", "bzip2", "xz"):
        with open(f"avro-{codec}", "wb") as out:
            fastavro.writer(out, schema, NEW.to_pylist(), codec=codec)


def spark():
    session = SparkSession.builder.getOrCreate()
    session.sparkContext.parallelize([("a", "new")], 1).saveAsSequenceFile("sequence")
    new = session.sql("select 'a' as key, 'new' as value, cast(null as double) as nothing")
    new.write.option("compression", "lz4").parquet("spark-lz4")
    new.write.option("parquet.writer.version", "v2").parquet("spark-v2")

    stream = session.readStream.schema(new.schema).parquet("spark-v2").writeStream.partitionBy("value")
    stream.trigger(availableNow=True).start("spark stream", checkpointLocation="checkpoint").awaitTermination()
    pq.write_table(OLD, "spark stream/value=new/part-uncommitted.parquet")

    # In these, each time is followed by the milliseconds that Spark means by it.
    session.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
    session.conf.set("spark.sql.parquet.int96RebaseModeInWrite", "LEGACY")
    days = session.range(0, 720_000, 997, 1).selectExpr("date_add(date'0001-01-01', cast(id as int)) as day")
    for zone, kind in (("UTC", "INT96"), ("America/Los_Angeles", "INT96"), ("Europe/Berlin", "TIMESTAMP_MICROS")):
        session.conf.set("spark.sql.session.timeZone", zone)
        session.conf.set("spark.sql.parquet.outputTimestampType", kind)
        times = days.selectExpr("day as a", "unix_date(day) * 86400000L as b", "timestamp(day) as c")
        times.selectExpr("*", "unix_millis(c) as d").write.mode("append").parquet("spark-legacy")


def archives():
    Path("a.csv").write_bytes(CSV)
    with zipfile.ZipFile("it's a zip", "w") as archive:
        archive.write("a.csv")
    commands = "bsdtar -czf a.tar.gz a.csv; bsdtar --format 7zip -cf 7z a.csv; xz <a.csv >a.xz; lzop <a.csv >a.lzo"
    subprocess.run(["sh", "-ec", commands], check=True)

    def block(kind, flags, body):  # Only RAR's own program writes it, so this is one stored file in version 4's layout.
        head = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(head) & 0xFFFF) + head

    entry = struct.pack("<IIBIIBBHI", len(CSV), len(CSV), 3, zlib.crc32(CSV), 0x50210000, 20, 0x30, 5, 0o100644)
    blocks = block(0x73, 0, bytes(6)) + block(0x74, 0x8000, entry + b"a.csv") + CSV + block(0x7B, 0, b"")
    Path("rar").write_bytes(b"Rar!\x1a\x07\x00" + blocks)


def delta():
    deltalake.write_deltalake("delta", OLD)
    deltalake.DeltaTable("delta").delete("key = 'b'")
    deltalake.DeltaTable("delta").update({"value": "'new'"})

    deltalake.write_deltalake("delta-checkpoint", OLD, partition_by="value")
    deltalake.write_deltalake("delta-checkpoint", NEW, partition_by="value", mode="append")
    deltalake.DeltaTable("delta-checkpoint").create_checkpoint()
    deltalake.DeltaTable("delta-checkpoint").delete("value <> 'new'")
    for version in (0, 1):
        Path(f"delta-checkpoint/_delta_log/{version:020}.json").unlink()

    # delta-rs writes no deletion vector, so this commits one of row 0: a portable Roaring bitmap, inline in Z85.
    settings = {"delta.enableDeletionVectors": "true"}
    rows = pa.concat_tables([OLD[:1], NEW]).combine_chunks()  # Several chunks are written in any order.
    deltalake.write_deltalake("delta-vectors", rows, configuration=settings)
    log = Path("delta-vectors/_delta_log")
    (add,) = (a["add"] for a in map(json.loads, (log / f"{0:020}.json").read_text().splitlines()) if "add" in a)
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 0)
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    z85 = "".join(
        digits[n // 85**p % 85] for (n,) in struct.iter_unpack(">I", bitmap + bytes(2)) for p in range(4, -1, -1)
    )
    vector = {"storageType": "i", "pathOrInlineDv": z85, "sizeInBytes": len(bitmap), "cardinality": 1}
    actions = [{"remove": {"path": add["path"], "dataChange": True}}, {"add": add | {"deletionVector": vector}}]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))


def iceberg():
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=Path().absolute().as_uri())
    catalog.create_namespace("n")
    table = catalog.create_table("n.t", OLD.schema, location=Path("iceberg").absolute().as_uri())
    table.append(OLD)
    table.overwrite(NEW)


def hudi():
    """Hudi's writers need Spark and 100 MB of jars, so this lays out a copy-on-write table of version 6 itself."""
    Path("hudi/.hoodie").mkdir(parents=True)
    settings = {
        "table.name": "t",
        "table.type": "COPY_ON_WRITE",
        "table.version": 6,
        "timeline.layout.version": 1,
        "table.recordkey.fields": "key",
        "table.precombine.field": "value",
        "populate.meta.fields": "false",
    }
    Path("hudi/.hoodie/hoodie.properties").write_text("".join(f"hoodie.{k}={v}\n" for k, v in settings.items()))
    group = "a079bdb3-731c-4894-b855-abfcd6921007-0"
    for instant, rows in (("20240101000000000", OLD), ("20240102000000000", NEW)):
        name = f"{group}_0-1-1_{instant}.parquet"
        pq.write_table(rows, f"hudi/{name}")
        commit = {"partitionToWriteStats": {"": [{"fileId": group, "path": name}]}, "operationType": "UPSERT"}
        Path(f"hudi/.hoodie/{instant}.commit").write_text(json.dumps(commit))


for write in (archives, delta, iceberg, hudi, files, spark):
    write()
