#!/usr/bin/env python3
"""The least that buildall can ask: it wants what PACKAGES and COMPONENTS name, as NAME-VERSION."""

import collections
import os

Row = collections.namedtuple("Row", ["release", "toolchain"])
OS_MAPPING = [Row("one1", "linux-one"), Row("two2", "linux-two")]


def get_platform_release_label(release=None):
    raise LookupError("no toolchain for this distribution")


class Component:
    def __init__(self, title, build="cdp", home="components", suffix=""):
        name = title.split("-")[0]
        self.archive_basename = title + suffix
        self.archive_name = self.archive_basename + ".tar.gz"
        self.directory = os.path.join(os.environ["IMPALA_TOOLCHAIN"], home, title)
        self.makedir = name == "tez"
        host = os.environ["IMPALA_TOOLCHAIN_HOST"]
        self.url = os.environ.get(f"IMPALA_{name.upper()}_URL") or (
            f"https://{host}/build/{build}/{self.archive_name}"
        )
        self.url = self.url.replace("${toolchain_host}", host)

    def pkg_directory(self):
        return self.directory

    def needs_download(self):
        return not os.path.isdir(self.pkg_directory())


class ToolchainPackage(Component):
    def __init__(self, name, explicit_version):
        build = os.environ["IMPALA_TOOLCHAIN_BUILD_ID"]
        label = get_platform_release_label().toolchain
        super().__init__(f"{name}-{explicit_version}", build, "packages", f"-{label}")

    def needs_download(self):
        marker = os.path.join(self.pkg_directory(), "toolchain_package_version.txt")
        return not os.path.exists(marker)


def execute_many(work, items):
    raise SystemExit("this script can only be asked")


def main():
    items = [ToolchainPackage(*it.split("-")) for it in os.getenv("PACKAGES", "").split()]
    items += [Component(it) for it in os.getenv("COMPONENTS", "").split()]
    execute_many(None, [item for item in items if item.needs_download()])


if __name__ == "__main__":
    main()
