#!/usr/bin/env python3
"""Runs the serial end-to-end tests, then the rest side by side. Arguments go to pytest."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

PASSES = {
    "serial": ["-m", "execute_serially"],
    "parallel": ["-m", "not execute_serially", "-n", os.environ.get("NUM_CONCURRENT_TESTS", "2")],
}
NOTHING_SELECTED = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--shard_tests", metavar="N/M")
    for name in [*PASSES, "stress", "verifiers"]:
        parser.add_argument(f"--skip-{name}", action="store_true")
    options, arguments = parser.parse_known_args()
    shard = ""
    if options.shard_tests:
        shard = "_shard_" + options.shard_tests.replace("/", "_")
        arguments.append(f"--shard_tests={options.shard_tests}")

    results = Path(os.environ["IMPALA_EE_TEST_LOGS_DIR"], "results")
    statuses = [
        subprocess.call(
            ["impala-py.test", "--ignore=custom_cluster", *choice, *arguments]
            + [f"--junitxml={results}/TEST-impala-{name}{shard}.xml"],
            cwd=Path(__file__).parent,
        )
        for name, choice in PASSES.items()
        if not getattr(options, f"skip_{name}")
    ]
    sys.exit(any(status not in (0, NOTHING_SELECTED) for status in statuses))


if __name__ == "__main__":
    main()
