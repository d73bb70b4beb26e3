#!/usr/bin/env python3
"""Time and memory of checking a 1 GB warehouse snapshot and a 1 GB metastore dump.

`buildall snapshot inspect` does the same reading as the pipeline's check. Impala's loaders check
nothing, so the rivals are what a careful developer would run by hand: `tar -tzf` for the archive,
and for the dump one pass of sed, of which Impala's loader makes up to three. The archive holds
1 GB of files that do not compress, as Parquet does not, and 20,000 small ones. The dump has
rows like those of PARTITION_PARAMS. The files are in the page cache. Times are medians of three.

Usage: snapshots.py BINARY
"""

from __future__ import annotations

import gzip
import io
import random
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from measure import run, side_by_side, table

SIZE = 1_000_000_000
MEMORY_LIMIT_MIB = 100


def write_warehouse(path: Path) -> None:
    large = random.Random(1).randbytes(SIZE // 8)
    files = [("githash.txt", b"0123abcd\n")]
    files += [(f"large/{number}.parq", large) for number in range(8)]
    files += [(f"small/{number}.txt", b"1,wren,15\n" * 100) for number in range(20_000)]
    with gzip.open(path, "wb", compresslevel=1) as out, tarfile.open(fileobj=out, mode="w") as tar:
        for name, content in files:
            entry = tarfile.TarInfo(f"test-warehouse/{name}")
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


def write_dump(path: Path) -> None:
    location = "hdfs://localhost:20500/test-warehouse/tpcds.store_sales/ss_sold_date_sk="
    rows = "".join(f"{number}\tlocation\t{location}{number}\n" for number in range(10_000))
    with path.open("w") as dump:
        dump.write('-- PostgreSQL database dump\nCREATE TABLE "DBS" ();\nCREATE TABLE "TBLS" ();\n')
        dump.write('COPY "PARTITION_PARAMS" ("PART_ID", "PARAM_KEY", "PARAM_VALUE") FROM stdin;\n')
        for _ in range(SIZE // len(rows) + 1):
            dump.write(rows)
        dump.write("\\.\n-- PostgreSQL database dump complete\n")


def compare(binary: Path, name: str, file: Path, rival: Sequence[str]) -> list[str]:
    peaks: list[float] = []

    def inspect() -> float:
        usage = run([binary, "snapshot", "inspect", file], cwd=file.parent)
        peaks.append(usage.peak_mib)
        return usage.seconds

    seconds = side_by_side({"ours": inspect, "rival": lambda: run([*rival, file]).seconds})
    file.unlink()
    verdict = "under" if max(peaks) < MEMORY_LIMIT_MIB else "OVER"
    return [
        name,
        f"{max(peaks):.0f} MiB ({verdict} {MEMORY_LIMIT_MIB})",
        f"{seconds['ours']:.2f} s",
        f"`{' '.join(rival)}`: {seconds['rival']:.2f} s",
        f"{seconds['rival'] / seconds['ours']:.1f}x",
    ]


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        warehouse, dump = Path(scratch, "warehouse.tar.gz"), Path(scratch, "metastore.txt")
        write_warehouse(warehouse)
        rows = [compare(binary, "1 GB warehouse", warehouse, ["tar", "-tzf"])]
        write_dump(dump)
        rows.append(compare(binary, "1 GB dump", dump, ["sed", "-n", "s/jenkins/user/g"]))
    table(["Checked whole", "Peak memory", "buildall", "One pass of", "Speed-up"], rows)


if __name__ == "__main__":
    main()
