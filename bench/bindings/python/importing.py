"""With TEXT FIELDS SPLITS OUT, imports the text as an Arrow table for each line of input, and prints the nanoseconds.

With OUT alone, prints its resident pages before and after 10,000 opens and closes of a writer and a reader.
"""

import shutil
import sys
import time
from pathlib import Path

import hfilekit


def time_import(text: str, fields: str, splits: str, out: str) -> None:
    from pyarrow import csv

    names = fields.split(",")
    table = csv.read_csv(text, csv.ReadOptions(column_names=names), csv.ParseOptions(delimiter="\t"))
    for _ in sys.stdin:
        start = time.perf_counter_ns()
        hfilekit.bulk_import(table, row_key=names[0], splits=splits, out=out)
        took = time.perf_counter_ns() - start
        shutil.rmtree(out)
        print(took, flush=True)


def open_and_close(path: str) -> None:
    for times in (2_000, 10_000):
        for _ in range(times):
            with hfilekit.Writer(path) as w:
                w.append(b"row", b"cf", b"q", b"value")
            with hfilekit.read(path) as cells:
                next(cells)
        print(Path("/proc/self/statm").read_text().split()[1])


if len(sys.argv) == 2:
    open_and_close(sys.argv[1])
else:
    time_import(*sys.argv[1:])
