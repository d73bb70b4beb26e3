#!/usr/bin/env python3
"""A bootstrap script that can be asked for its downloads, and wants none."""

import os
from collections import namedtuple

OsMapping = namedtuple("OsMapping", ["release", "toolchain"])
OS_MAPPING = [OsMapping("any", "stub-platform")]


def get_platform_release_label(release=None):
    return OS_MAPPING[0]


def execute_many(work, items):
    return [work(item) for item in items]


def main():
    os.makedirs(os.environ["IMPALA_TOOLCHAIN_PACKAGES_HOME"], exist_ok=True)
    execute_many(print, [])


if __name__ == "__main__":
    main()
