"""How soon the sample's minicluster is ready, and how soon `cluster status` answers.

The services are real: PostgreSQL, HDFS, ZooKeeper and the Hive Metastore. Each start begins with
all of them stopped and their data already formatted, and ends when every one answers.

- `buildall cluster start` starts all four, and asks each in its own protocol.
- The slowest chain is PostgreSQL, HDFS and the metastore, by their launchers, on its own.
- The serial start is the sample's run-all.sh. Unlike Impala's, it has no fixed sleeps, so this
  shows only what starting side by side gains.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

import measure

# One start of a JVM differs from the next by more than the margin that is measured.
ROUNDS = 15
START = ("cluster", "start", "zookeeper", "metastore")
CHAIN = (
    "testdata/bin/run-postgres.sh && testdata/cluster/admin start hdfs"
    " && testdata/bin/run-hive-server.sh -only_metastore"
)


def compare(binary: Path, sample: Path) -> None:
    def buildall(*args: str) -> float:
        return measure.run([binary, *args], cwd=sample).seconds

    def launchers(script: str) -> float:
        buildall("cluster", "stop")
        command = ["bash", "-c", f". bin/impala-config.sh && {script}"]
        return measure.run(command, cwd=sample).seconds

    def start() -> float:
        buildall("cluster", "stop")
        return buildall(*START)

    try:
        buildall("deps", "toolchain")
        buildall(*START)
        status = statistics.median(buildall("cluster", "status") for _ in range(11))
        again = statistics.median(buildall(*START) for _ in range(5))
        starts = measure.side_by_side(
            {
                "`buildall cluster start`": start,
                "Its slowest chain alone": lambda: launchers(CHAIN),
                "Serial (run-all.sh)": lambda: launchers("testdata/bin/run-all.sh"),
            },
            rounds=ROUNDS,
        )
    finally:
        buildall("cluster", "stop")

    chain = starts["Its slowest chain alone"]
    measure.table(
        ["Start of the sample's minicluster", "Seconds", "Against the slowest chain"],
        [[name, f"{seconds:.2f}", f"{seconds / chain:.2f}x"] for name, seconds in starts.items()],
    )
    measure.table(
        ["With the services running", "Seconds"],
        [["`cluster status`", f"{status:.2f}"], ["`cluster start` again", f"{again:.2f}"]],
    )


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory(prefix="buildall-bench-") as scratch:
        sample = Path(scratch) / "sample"
        measure.run([binary, "demo", "--prepare", sample])
        compare(binary, sample)


if __name__ == "__main__":
    main()
