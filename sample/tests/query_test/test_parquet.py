"""Runs a helper program that a build without tests leaves out."""

import os
import subprocess


class TestParquet:
    def test_reader_accepts_a_file(self) -> None:
        reader = f"{os.environ['IMPALA_HOME']}/be/build/latest/exec/parquet-reader"
        subprocess.run([reader, "PAR1 rows PAR1"], check=True)
