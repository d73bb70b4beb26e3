#!/usr/bin/env python3
"""fill_mirror.py DIR: makes every archive that bootstrap_toolchain.py wants, at its path in DIR.

The native packages are packed from packages/, and the components from what Maven resolves.
An archive that is there already is kept, and the same inputs always give the same bytes.
"""

from __future__ import annotations

import fcntl
import gzip
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

HERE = Path(__file__).resolve().parent
# Any fixed time will do.
PACKED_AT = 1_700_000_000


def resolve_components(work: Path) -> None:
    """Leaves a directory for each component in `work`."""
    print("Fetching Hadoop, the Hive Metastore and ZooKeeper with Maven", flush=True)
    options = os.environ.get("IMPALA_MAVEN_OPTIONS", "").split()
    maven = subprocess.run(
        [
            "mvn",
            "-B",
            *options,
            "-f",
            str(HERE / "pom.xml"),
            f"-Dwork={work}",
            "dependency:copy",
        ],
        stdout=subprocess.PIPE,
        check=False,
    )
    if maven.returncode != 0:
        errors = [line for line in maven.stdout.splitlines(True) if b"ERROR" in line]
        sys.stderr.buffer.writelines(errors)
        sys.exit("Maven could not fetch the components.")
    subprocess.run(
        ["tar", "-xzf", "hive.tar.gz", "--strip-components=1", "-C", "hive"],
        cwd=work,
        check=True,
    )


def normalise(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mtime = PACKED_AT
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry


def pack(source: Path, top: str, archive: Path, work: Path) -> None:
    partial = work / "partial"
    # Jars are compressed already.
    level = 0 if source.is_relative_to(work) else 9
    with (
        partial.open("wb") as raw,
        gzip.GzipFile("", "wb", level, raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        tar.add(source, top, filter=normalise)
    archive.parent.mkdir(parents=True, exist_ok=True)
    partial.replace(archive)


def fill(mirror: Path, work: Path) -> None:
    bootstrap = runpy.run_path(str(HERE.parents[1] / "bin/bootstrap_toolchain.py"))
    wanted = bootstrap["wanted"]
    # The mirror is the same on a distribution that the script does not list.
    wanted.__globals__["get_platform_release_label"] = lambda: bootstrap["OS_MAPPING"][0]
    for item in wanted():
        archive = mirror / urlsplit(item.url).path.lstrip("/")
        if archive.exists():
            continue
        source = HERE / "packages" / item.name
        if not source.exists():
            source = work / item.name
            if not source.exists():
                resolve_components(work)
        print(f"Packing {item.archive_name}", flush=True)
        pack(source, "." if item.makedir else item.directory_name, archive, work)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    mirror = Path(sys.argv[1]).resolve()
    mirror.mkdir(parents=True, exist_ok=True)
    # Samples share a mirror, and fill it one at a time.
    fcntl.flock(os.open(mirror, os.O_RDONLY), fcntl.LOCK_EX)
    for interrupted in mirror.glob(".work-*"):
        shutil.rmtree(interrupted)
    with tempfile.TemporaryDirectory(dir=mirror, prefix=".work-") as work:
        fill(mirror, Path(work))


if __name__ == "__main__":
    main()
