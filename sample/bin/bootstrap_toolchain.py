#!/usr/bin/env python3
"""Downloads the native packages and the Hadoop components that the sample needs.

It has the functions and attributes by which buildall asks Impala's script for its list.
"""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template
from typing import NamedTuple


class OsMapping(NamedTuple):
    release: str
    toolchain: str


# The packages are a header and a shell script, so one build serves every distribution.
RELEASES = ["debian11", "debian12", "debian13", "ubuntu22", "ubuntu24", "ubuntu26"]
OS_MAPPING = [OsMapping(release, "sample-linux") for release in RELEASES]


def get_platform_release_label(release: str | None = None) -> OsMapping:
    if release is None:
        lines = Path("/etc/os-release").read_text().replace('"', "").splitlines()
        fields = dict(line.split("=", 1) for line in lines if "=" in line)
        release = fields["ID"] + fields.get("VERSION_ID", "").split(".")[0]
    for row in OS_MAPPING:
        if row.release == release:
            return row
    raise LookupError(f"The sample has no packages for {release}.")


def setting(name: str, suffix: str) -> str:
    """The value of IMPALA_<NAME>_<SUFFIX>, or nothing."""
    return os.environ.get(f"IMPALA_{name.upper().replace('-', '_')}_{suffix}", "")


class Archive:
    """A tarball, and the directory that it becomes."""

    def __init__(self, name: str, folder: str, basename: str, into: str, directory: str) -> None:
        self.name = name
        self.archive_basename = basename
        self.archive_name = f"{basename}.tar.gz"
        self.destination_basedir = into
        self.directory_name = directory
        # True for a tarball that has no top directory of its own.
        self.makedir = False
        url = setting(name, "URL") or f"https://$toolchain_host/build/{folder}/{self.archive_name}"
        self.url = Template(url).substitute(
            toolchain_host=os.environ["IMPALA_TOOLCHAIN_HOST"],
            version=setting(name, "VERSION"),
        )

    def pkg_directory(self) -> str:
        return os.path.join(self.destination_basedir, self.directory_name)

    def needs_download(self) -> bool:
        return not os.path.isdir(self.pkg_directory())

    def download(self) -> None:
        shutil.rmtree(self.pkg_directory(), ignore_errors=True)
        target = self.pkg_directory() if self.makedir else self.destination_basedir
        os.makedirs(target, exist_ok=True)
        tarball = os.path.join(self.destination_basedir, self.archive_name)
        subprocess.run(["wget", "-q", self.url, f"--output-document={tarball}"], check=True)
        subprocess.run(["tar", "-xzf", tarball, "-C", target], check=True)
        os.remove(tarball)


class ToolchainPackage(Archive):
    """A native package. It is installed when its marker names the archive."""

    def __init__(self, name: str) -> None:
        machine = platform.machine()
        build = os.environ[f"IMPALA_TOOLCHAIN_BUILD_ID_{machine.upper()}"]
        version = setting(name, "VERSION")
        flavour = f"{version}-gcc-{os.environ['IMPALA_GCC_VERSION']}"
        super().__init__(
            name,
            folder=f"{build}/{name}/{flavour}",
            basename=f"{name}-{flavour}-{get_platform_release_label().toolchain}-{machine}",
            into=os.environ["IMPALA_TOOLCHAIN_PACKAGES_HOME"],
            directory=f"{name}-{version}",
        )

    def marker(self) -> Path:
        return Path(self.pkg_directory(), "toolchain_package_version.txt")

    def needs_download(self) -> bool:
        marker = self.marker()
        return not marker.exists() or marker.read_text().strip() != self.archive_basename

    def download(self) -> None:
        super().download()
        self.marker().write_text(self.archive_basename)


class CdpComponent(Archive):
    """A Java service of the minicluster. It is installed when its directory exists."""

    def __init__(self, name: str, pattern: str, makedir: bool = False) -> None:
        basename = pattern.format(setting(name, "VERSION"))
        folder = f"cdp_components/{os.environ['CDP_BUILD_NUMBER']}/tarballs"
        super().__init__(name, folder, basename, os.environ["CDP_COMPONENTS_HOME"], basename)
        self.makedir = makedir


def wanted() -> list[Archive]:
    archives: list[Archive] = []
    if os.environ.get("SKIP_TOOLCHAIN_BOOTSTRAP") != "true":
        archives += [ToolchainPackage("embedtext"), ToolchainPackage("tinycrc")]
    if os.environ.get("DOWNLOAD_CDH_COMPONENTS") == "true":
        archives += [
            CdpComponent("hadoop", "hadoop-{}"),
            CdpComponent("hive", "apache-hive-{}-bin"),
            CdpComponent("zookeeper", "zookeeper-{}", makedir=True),
        ]
    if os.environ.get("SAMPLE_EXTRAS") == "true":
        archives += [CdpComponent(name, name + "-{}") for name in ("hbase", "hiveserver2", "kudu")]
    return archives


def execute_many(action: Callable[[Archive], None], archives: list[Archive]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(action, archives))


def main() -> None:
    if "IMPALA_TOOLCHAIN_PACKAGES_HOME" not in os.environ:
        sys.exit("Source bin/impala-config.sh first.")
    missing = [archive for archive in wanted() if archive.needs_download()]
    execute_many(lambda archive: archive.download(), missing)


if __name__ == "__main__":
    main()
