"""Times `buildall report headers` on 5,000 sources that include 1,500 headers each.

The dependency data is generated, in ninja's format and in the compiler's, from a pool of 6,000
headers with paths as long as Impala's. Beside it runs the usual way to rank headers by hand, which
only counts: `ninja -t deps`, or `cat` of the .d files, into awk and sort. Both must find the same
header on top, with the same count. Medians of 3, with the files in the page cache.
"""

from __future__ import annotations

import json
import random
import struct
import sys
import tempfile
from array import array
from collections.abc import Callable
from pathlib import Path

import measure

SOURCES = 5000
HEADERS_EACH = 1500
POOL = 6000
COUNT = "awk '$1 ~ /\\.h$/ { n[$1]++ } END { for (h in n) print n[h], h }' | sort -rn | sed -n 1p"


def header_paths(root: Path) -> list[str]:
    return [
        f"{root}/toolchain/packages/boost-1.74.0/include/dir{n % 97}/h{n}.h" for n in range(POOL)
    ]


def choices() -> list[list[int]]:
    """The headers of each source. Only header 0 is in all of them."""
    seeded = random.Random(1)
    return [[0, *seeded.sample(range(1, POOL), HEADERS_EACH - 1)] for _ in range(SOURCES)]


def write_checkout(root: Path) -> None:
    (root / "bin").mkdir(parents=True)
    (root / "buildall.sh").touch()
    (root / "bin/impala-config.sh").touch()
    units = [
        {"directory": str(root), "file": f"s{n}.cc", "command": f"c++ -o s{n}.o -c s{n}.cc"}
        for n in range(SOURCES)
    ]
    (root / "compile_commands.json").write_text(json.dumps(units))


def write_make(root: Path, included: list[list[int]]) -> None:
    paths = header_paths(root)
    for n, headers in enumerate(included):
        lines = " \\\n ".join(paths[header] for header in headers)
        (root / f"s{n}.o.d").write_text(f"s{n}.o: s{n}.cc \\\n {lines}\n")


def write_ninja(root: Path, included: list[list[int]]) -> None:
    builds = (f"build s{n}.o: CXX_COMPILER__all s{n}.cc\n" for n in range(SOURCES))
    rule = "rule CXX_COMPILER__all\n  command = true\n  deps = gcc\n  depfile = $out.d\n"
    (root / "build.ninja").write_text(rule + "".join(builds))
    times = (f"0\t{1000 + n}\t1\ts{n}.o\t0\n" for n in range(SOURCES))
    (root / ".ninja_log").write_text("# ninja log v5\n" + "".join(times))
    with (root / ".ninja_deps").open("wb") as log:
        log.write(b"# ninjadeps\n" + struct.pack("=i", 4))
        for number, path in enumerate(header_paths(root) + [f"s{n}.o" for n in range(SOURCES)]):
            padded = path.encode() + b"\0" * (-len(path) % 4)
            log.write(struct.pack("=I", len(padded) + 4) + padded + struct.pack("=i", ~number))
        for n, headers in enumerate(included):
            body = struct.pack("=iq", POOL + n, 1) + array("i", headers).tobytes()
            log.write(struct.pack("=I", len(body) | 1 << 31) + body)


def compare(
    binary: str, name: str, write: Callable[[Path, list[list[int]]], None], listing: str
) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "impala"
        write_checkout(root)
        write(root, choices())
        ours = [binary, "report", "headers"]
        by_hand = ["bash", "-o", "pipefail", "-c", f"{listing} | {COUNT}"]

        usage = measure.run([*ours, "--json"], cwd=root)
        top = json.loads(usage.output)["headers"]["headers"][0]
        expected = measure.run(by_hand, cwd=root).output.split()[-2:]
        if expected != [str(top["sources"]), f"{root}/{top['file']}"]:
            raise SystemExit(f"{name}: buildall puts {top} first, and awk {expected}")

        seconds = measure.side_by_side(
            {
                "ours": lambda: measure.run(ours, cwd=root).seconds,
                "by hand": lambda: measure.run(by_hand, cwd=root).seconds,
            }
        )
    return [
        name,
        f"{seconds['ours']:.2f} s",
        f"{usage.peak_mib:.0f} MiB",
        f"{seconds['by hand']:.2f} s",
        f"{seconds['by hand'] / seconds['ours']:.1f}x",
    ]


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    rows = [
        compare(binary, "ninja", write_ninja, "ninja -t deps"),
        compare(binary, "make", write_make, "cat ./*.d"),
    ]
    measure.table(
        ["5,000 x 1,500 headers", "report headers", "Peak", "awk and sort", "Ratio"], rows
    )


if __name__ == "__main__":
    main()
