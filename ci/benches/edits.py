#!/usr/bin/env python3
"""From an edit to a result: whole commands, beside buildall.sh with its best settings.

BUILDALL_BENCH_CHECKOUT names a built checkout of Impala, in which two sources are edited and put
back. Without it the sample is used, whose buildall.sh only hands over to buildall. There the rival
is what the real script would run: cmake with no cache, the version stamp, and ninja.

BUILDALL_BENCH_ROWS picks rows from nothing,java,cpp,worktree. BUILDALL_BENCH_FLAGS replaces
`-notests`, for a checkout in which only `-fe_only` builds. BUILDALL_BENCH_ROUNDS is 3 unless set.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import measure

ROUNDS = int(os.environ.get("BUILDALL_BENCH_ROUNDS", "3"))
EXTENT = os.environ.get("BUILDALL_BENCH_FLAGS", "-notests")
# With the first of these, 4.3 to 4.5 fail unless NATIVE_TOOLCHAIN_HOME is set.
SKIPS = "export SKIP_TOOLCHAIN_BOOTSTRAP=true SKIP_PYTHON_DOWNLOAD=true NATIVE_TOOLCHAIN_HOME="


@dataclass(frozen=True)
class Subject:
    """A checkout, and the sources and tests that stand for an edit in it."""

    name: str
    root: Path
    binary: Path
    java: str
    java_test: str
    cpp: str
    cpp_test: str
    cpp_program: str
    header: str

    def ours(self, args: str) -> measure.Usage:
        return measure.run([self.binary, *args.split()], cwd=self.root)

    def shell(self, script: str) -> float:
        """In the build's environment, which is set up before the clock starts."""
        timed = f"TIMEFORMAT='took %R'; time {{ {script}; }}"
        output = measure.run(
            [self.binary, "exec", "--", "bash", "-ec", timed], cwd=self.root
        ).output
        return float(re.findall(r"took ([\d.]+)", output)[-1])

    def script(self, extent: str) -> str:
        """The command line of buildall.sh."""
        if self.name == "the sample":
            everything = "bin/gen_build_version.py; ninja notests_all_targets"
            make = "ninja java" if extent == "-fe_only" else everything
            toolchain = "-DCMAKE_TOOLCHAIN_FILE=$PWD/cmake_modules/toolchain.cmake"
            cmake = f"cmake . -GNinja -DCMAKE_BUILD_TYPE=Debug {toolchain}"
            return f"rm CMakeCache.txt; {cmake}; {make}"
        return f"{SKIPS}; ./buildall.sh -noclean -ninja {extent}"


@contextmanager
def editing(file: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that makes a new edit, which no cache has seen."""
    original = file.read_text()

    def edit() -> None:
        name = f"Edit{time.time_ns()}"
        lines = {".java": f"class {name} {{}}", ".h": f"extern int {name};", ".cc": f"int {name};"}
        file.write_text(f"{original}{lines[file.suffix]}\n")

    try:
        yield edit
    finally:
        file.write_text(original)


def in_turns(
    theirs: Callable[[], float],
    ours: Callable[[], float],
    settle: Callable[[], object],
    edit: Callable[[], None] = lambda: None,
) -> list[str]:
    """Each tool first settles the tree, so that neither pays for what the other has left."""

    def their_turn() -> float:
        edit()
        return theirs()

    def our_turn() -> float:
        settle()
        edit()
        return ours()

    settle()
    times = measure.side_by_side({"theirs": their_turn, "ours": our_turn}, ROUNDS)
    return [
        f"{times['theirs']:.2f} s",
        f"{times['ours']:.2f} s",
        f"{times['theirs'] / times['ours']:.2f}x",
    ]


def nothing(it: Subject) -> Sequence[str]:
    def ours() -> float:
        return it.ours(f"-noclean -ninja {EXTENT}").seconds

    return [
        f"Nothing changed ({EXTENT})",
        *in_turns(lambda: it.shell(it.script(EXTENT)), ours, ours),
    ]


def java(it: Subject) -> Sequence[str]:
    theirs = f"{it.script('-fe_only')}; cd fe; mvn-quiet.sh test -Dtest={it.java_test}"
    with editing(it.root / it.java) as edit:
        row = in_turns(
            lambda: it.shell(theirs),
            lambda: it.ours(f"test fe {it.java_test} --services none").seconds,
            lambda: it.ours("-noclean -ninja -fe_only"),
            edit,
        )
    return ["One Java file, one test", *row]


def cpp(it: Subject) -> Sequence[str]:
    ninja = f"ninja -j$IMPALA_BUILD_THREADS {it.cpp_test}"
    theirs = f"{ninja}; . bin/set-classpath.sh; {it.cpp_program}"
    with editing(it.root / it.cpp) as edit:
        row = in_turns(
            lambda: it.shell(theirs),
            lambda: it.ours(f"test be {it.cpp_test} --services none").seconds,
            lambda: it.ours(f"test be {it.cpp_test} --services none"),
            edit,
        )
    return ["One C++ file, one test (against bare ninja)", *row]


def worktree(it: Subject) -> Sequence[str]:
    """The first checkout's objects must have been compiled by buildall."""
    second = Path(tempfile.mkdtemp(prefix="second-", dir=it.root.parent))
    try:
        measure.run(["git", "worktree", "add", "--detach", second], cwd=it.root)
        run = measure.run([it.binary, "-noclean", "-ninja", *EXTENT.split()], cwd=second)
    finally:
        shutil.rmtree(second)
        measure.run(["git", "worktree", "prune"], cwd=it.root)
    counts = re.findall(r"ccache: (\d+) of (\d+)", run.output)
    hits, total = (sum(int(count[column]) for count in counts) for column in (0, 1))
    return ["A second worktree", "", f"{run.seconds:.2f} s", f"{hits} of {total} ccache hits"]


def subject(binary: Path, scratch: Path) -> Subject:
    if checkout := os.environ.get("BUILDALL_BENCH_CHECKOUT"):
        return Subject(
            "real Impala",
            Path(checkout),
            binary,
            "fe/src/main/java/org/apache/impala/util/BitUtil.java",
            "BitUtilTest",
            "be/src/util/bit-util-test.cc",
            "bit-util-test",
            "be/build/latest/util/bit-util-test -log_dir=$IMPALA_BE_TEST_LOGS_DIR",
            "be/src/common/status.h",
        )
    os.environ["CCACHE_DIR"] = str(scratch / "ccache")
    measure.run([binary, "demo", "--prepare", "--build-only", scratch / "sample"])
    sample = Subject(
        "the sample",
        scratch / "sample",
        binary,
        "fe/src/main/java/sample/TableName.java",
        "TableNameTest",
        "be/src/exec/aggregate-test.cc",
        "aggregate-test",
        "be/build/latest/exec/aggregate-test",
        "be/src/common/text.h",
    )
    sample.ours("-noclean -ninja -notests")
    return sample


def main() -> None:
    rows = {row.__name__: row for row in [nothing, java, cpp, worktree]}
    chosen = os.environ.get("BUILDALL_BENCH_ROWS", ",".join(rows)).split(",")
    with tempfile.TemporaryDirectory() as scratch:
        it = subject(Path(sys.argv[1]).resolve(), Path(scratch))
        header = [f"On {it.name}", "Impala's way", "buildall", "Result"]
        measure.table(header, [rows[name](it) for name in chosen])


if __name__ == "__main__":
    main()
