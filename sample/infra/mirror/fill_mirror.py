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
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"
# Any fixed time will do.
PACKED_AT = 1_700_000_000


def maven(pom: str, goal: str, work: Path, *properties: str) -> None:
    options = os.environ.get("IMPALA_MAVEN_OPTIONS", "").split()
    # From a copy, so that Maven writes nothing in the checkout.
    shutil.copy(HERE / pom, work / "pom.xml")
    command = ["mvn", "-B", *options, *properties, f"{DEPENDENCY_PLUGIN}:{goal}"]
    done = subprocess.run(command, cwd=work, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        errors = [line for line in done.stdout.splitlines(True) if b"ERROR" in line]
        sys.stderr.buffer.writelines(errors)
        sys.exit(f"Maven could not fetch what {pom} lists.")


def fetch_components(work: Path) -> None:
    print("Fetching Hadoop, the Hive Metastore and ZooKeeper with Maven", flush=True)
    maven("components.xml", "copy", work, f"-Dwork={work}")
    unpack = ["tar", "-xzf", "hive.tar.gz", "--strip-components=1", "-C", "hive"]
    subprocess.run(unpack, cwd=work, check=True)


def fetch_extra(name: str, work: Path) -> None:
    print(f"Fetching {name} with Maven", flush=True)
    jars = work / name / "lib"
    properties = [f"-DoutputDirectory={jars}", "-DincludeScope=runtime"]
    maven(f"{name}.xml", "copy-dependencies", work, *properties)
    if name == "kudu":
        shutil.unpack_archive(next(jars.glob("*.jar")), work, "zip")
        shutil.rmtree(work / name)
        kudu = next(work.glob("kudu-binary-*")).rename(work / name)
        for program in kudu.glob("bin/*"):
            program.chmod(0o755)
        # Its copy of Kerberos does not load beside Debian's, which will do alone.
        for pattern in ("*krb5*", "*k5crypto*"):
            for library in kudu.glob(f"lib/{pattern}"):
                library.unlink()


def contents_of(name: str, work: Path) -> Path:
    if (HERE / "packages" / name).exists():
        return HERE / "packages" / name
    if (HERE / f"{name}.xml").exists():
        fetch_extra(name, work)
    elif not (work / name).exists():
        fetch_components(work)
    return work / name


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
        source = contents_of(item.name, work)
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
