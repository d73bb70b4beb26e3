"""Sends statements to the sample's impalad and prints the rows."""

import argparse
import importlib
import os
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote


def run(impalad: str, sql: str, delimited: bool) -> None:
    connection = HTTPConnection(impalad)
    try:
        connection.request("GET", f"/query?{quote(sql)}")
        reply = connection.getresponse()
    except OSError as error:
        sys.exit(f"ERROR: no impalad answers at {impalad}: {error}")
    body = reply.read().decode()
    if reply.status != 200:
        sys.exit(f"ERROR: {body}")
    rows = [line.split(",") for line in body.splitlines()]
    if delimited:
        sys.stdout.writelines("\t".join(row) + "\n" for row in rows)
    elif rows:
        print(importlib.import_module("tabulate").tabulate(rows, tablefmt="psql"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-i", "--impalad", default=f"localhost:{os.environ['SAMPLE_IMPALAD_PORT']}")
    parser.add_argument("-q", "--query", help="statements; without -q or -f, a line at a time")
    parser.add_argument("-f", "--query_file", type=Path)
    parser.add_argument("-B", "--delimited", action="store_true", help="tabs, not a table")
    options = parser.parse_args()
    script = options.query_file.read_text() if options.query_file else options.query
    for text in sys.stdin if script is None else [script]:
        for sql in filter(str.strip, text.split(";")):
            run(options.impalad, sql, options.delimited)


if __name__ == "__main__":
    main()
