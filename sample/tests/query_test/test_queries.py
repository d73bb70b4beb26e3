"""Reads the loaded tables back, through impalad, catalogd, the Hive Metastore and HDFS."""

import os
import subprocess
from pathlib import Path

import pytest


class TestQueries:
    def test_rows_are_those_that_were_loaded(self, sql):
        loaded = Path(os.environ["IMPALA_DATASET_DIR"], "functional/birds.csv").read_text()
        assert sql("select * from functional.birds") == loaded.splitlines()

    def test_count(self, sql):
        assert sql("select count(*) from functional.squares") == ["1000"]

    # Like Impala's, the ids have blanks, brackets and bars in them.
    @pytest.mark.parametrize(
        ("column", "power"),
        [("n", 1), ("square", 2)],
        ids=["columns: ['n'] | power: 1", "columns: ['square'] | power: 2"],
    )
    def test_sum(self, sql, column, power):
        expected = sum(n**power for n in range(1, 1001))
        assert sql(f"select sum({column}) from functional.squares") == [str(expected)]

    def test_missing_table(self, sql):
        with pytest.raises(RuntimeError, match="not found"):
            sql("select * from functional.fish")

    def test_shell(self):
        query = "select count(*) from functional.birds"
        assert "| 4 |" in subprocess.check_output(["impala-shell.sh", "-q", query], text=True)

    @pytest.mark.execute_serially
    def test_create_and_drop(self, sql):
        sql("create table default.nests (eggs int)")
        assert "nests" in sql("show tables in default")
        sql("drop table default.nests")
        assert "nests" not in sql("show tables in default")
