#!/usr/bin/env python3
"""The driver's own overhead: a run with nothing to do, beside buildall.sh.

It needs a real checkout: the last one in BUILDALL_IMPALA_TREES. In a clone of it cmake and make
return at once, so what is left is all that either driver does around them. The toolchain is in
place (empty packages with the right markers) and so are the Python sdists, whose index is on
loopback and waits 100 ms before each answer. The checkout's own scripts all run for real. Both
run `-noclean -skiptests`, each in a clone of its own.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import measure
from python import Index

FLAGS = ["-noclean", "-skiptests"]


def clone(source: str, root: Path) -> None:
    subprocess.check_call(["git", "clone", "-q", "--shared", source, root])
    # The bootstrap script refuses a distribution that it does not list.
    script = root / "bin/bootstrap_toolchain.py"
    lookup = "if mapping.release == release:"
    script.write_text(script.read_text().replace(lookup, "if mapping:"))


def install_toolchain(binary: Path, root: Path, env: dict[str, str]) -> None:
    listing = subprocess.check_output([binary, "deps", "list", "--json"], env=env, cwd=root)
    for archive in json.loads(listing):
        package = Path(archive["dir"])
        (package / "debug").mkdir(parents=True)
        name = archive["url"].rsplit("/", 1)[1].removesuffix(".tar.gz")
        (package / "toolchain_package_version.txt").write_text(name)


def publish_pins(index: Index, root: Path) -> None:
    sdist = gzip.compress(b"", mtime=0)
    pages: dict[str, set[str]] = {}
    for file in (root / "infra/python/deps").glob("*.txt"):
        for name, version in re.findall(r"^\s*([\w.-]+)\s*==\s*([\w.-]+)", file.read_text(), re.M):
            archive = f"{name}-{version}.tar.gz"
            index.files[f"/packages/{archive}"] = sdist
            href = f"../../packages/{archive}#sha256={hashlib.sha256(sdist).hexdigest()}"
            project = re.sub(r"[-_.]+", "-", name).lower()
            pages.setdefault(project, set()).add(f'<a href="{href}">{archive}</a>')
    for project, links in pages.items():
        index.files[f"/simple/{project}/"] = "\n".join(links).encode()


def compare(binary: Path, source: str, index: Index, home: Path) -> None:
    tools = home / "tools"
    tools.mkdir()
    for name, body in {"cmake": ": > CMakeCache.txt", "make": "", "mvn": ""}.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    # The interpreter itself: a version manager's shim would slow buildall.sh unfairly.
    for name in ["python", "python3"]:
        (tools / name).symlink_to(Path(sys.executable).resolve())
    env = {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "HOME": str(home),
        "PYPI_MIRROR": index.url,
        "IMPALA_TOOLCHAIN_HOST": "127.0.0.1:9",
    }
    theirs, ours = home / "theirs", home / "ours"
    for root in [theirs, ours]:
        clone(source, root)
        install_toolchain(binary, root, env)
    publish_pins(index, ours)

    skip = {**env, "SKIP_PYTHON_DOWNLOAD": "true"}
    script = [str(theirs / "buildall.sh"), *FLAGS]
    rivals: dict[str, Callable[[], float]] = {
        "buildall.sh": lambda: measure.run(script, env, theirs).seconds,
        "buildall.sh, SKIP_PYTHON_DOWNLOAD=true": lambda: measure.run(script, skip, theirs).seconds,
        "buildall": lambda: measure.run([binary, *FLAGS], env, ours).seconds,
    }
    measure.side_by_side(rivals, rounds=1)
    requests = {}
    for name, rival in rivals.items():
        index.requests.clear()
        rival()
        requests[name] = len(index.requests)
    times = measure.side_by_side(rivals, rounds=7)
    measure.table(
        ["Nothing to do", "Time", "Requests", "Against buildall"],
        [
            [name, f"{time:.3f} s", str(requests[name]), f"{time / times['buildall']:.2f}x"]
            for name, time in times.items()
        ],
    )


def main() -> None:
    trees = os.environ.get("BUILDALL_IMPALA_TREES")
    if not trees:
        raise SystemExit("Set BUILDALL_IMPALA_TREES to a checkout of Impala's master.")
    with Index() as index, tempfile.TemporaryDirectory() as home:
        threading.Thread(target=index.serve_forever, daemon=True).start()
        compare(Path(sys.argv[1]).resolve(), trees.split(":")[-1], index, Path(home))
        index.shutdown()


if __name__ == "__main__":
    main()
