"""A bootstrap script that wants one archive, which differs by platform."""

import os
from collections import namedtuple

OsMapping = namedtuple("OsMapping", ["release", "toolchain"])
OS_MAPPING = [OsMapping("first", "one"), OsMapping("second", "two")]


def get_platform_release_label(release=None):
    return OS_MAPPING[0]


class Tool:
    name = "tool"
    version = "1"
    makedir = False

    def __init__(self):
        self.archive_basename = f"tool-1-{get_platform_release_label().toolchain}"
        self.archive_name = f"{self.archive_basename}.tar.gz"
        self.url = f"https://{os.environ['IMPALA_TOOLCHAIN_HOST']}/build/{self.archive_name}"

    def pkg_directory(self):
        return os.path.join(os.environ["IMPALA_TOOLCHAIN_PACKAGES_HOME"], "tool-1")

    def needs_download(self):
        return not os.path.isdir(self.pkg_directory())


def execute_many(work, items):
    return [work(item) for item in items]


def main():
    execute_many(print, [Tool()])
