#!/usr/bin/env python3
"""Loads some of a workload's tables into a running cluster. The sample has only text tables."""

import argparse
import logging
import os
import subprocess
from pathlib import Path

HOME = Path(os.environ["IMPALA_HOME"])


def sql(statement: str) -> list[str]:
    return subprocess.check_output(["impala-shell.sh", "-B", "-q", statement], text=True).split()


def read_tables() -> dict[str, dict[str, str]]:
    template = HOME / "testdata/datasets/functional/functional_schema_template.sql"
    text = template.read_text().format(db_name="functional", db_suffix="", impala_home=HOME)
    tables = {}
    for section in filter(str.strip, text.split("====")):
        parts = (part.partition("\n") for part in section.split("---- ")[1:])
        table = {key: value.strip() for key, _, value in parts}
        tables[table["BASE_TABLE_NAME"]] = table
    return tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-w", "--workloads", required=True, choices=["functional-query"])
    parser.add_argument("--table_names")
    parser.add_argument("--table_formats", choices=["text/none"])
    parser.add_argument("-f", "--force_reload", action="store_true")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.INFO)

    tables = read_tables()
    wanted = options.table_names.split(",") if options.table_names else tables
    names = [name for name in tables if name in wanted]
    for name in names:
        logging.info("load-%s.sql", name)
    if "functional" not in sql("show databases"):
        sql("create database functional")
    existing = sql("show tables in functional")
    for name in names:
        if name not in existing:
            sql(tables[name]["CREATE"])
        if "LOAD" in tables[name] and (name not in existing or options.force_reload):
            files = Path(tables[name]["LOAD"]).iterdir()
            target = f"/test-warehouse/functional.db/{name}"
            subprocess.check_call(["hdfs", "dfs", "-put", "-f", *map(str, files), target])
        logging.info("Finished execution of impala SQL: load-%s.sql", name)


if __name__ == "__main__":
    main()
