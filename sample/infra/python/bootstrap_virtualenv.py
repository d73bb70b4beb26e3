#!/usr/bin/env python3
"""Makes infra/python/env from the downloaded source distributions, with no network.

Every pin is pure Python, so unpacking it onto the path installs it.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENV = HERE / "env"


def main() -> None:
    fcntl.flock(os.open(HERE, os.O_RDONLY), fcntl.LOCK_EX)
    requirements = (HERE / "deps/requirements.txt").read_text()
    installed = ENV / "requirements.txt"
    if installed.exists() and installed.read_text() == requirements:
        installed.touch()
        return
    shutil.rmtree(ENV, ignore_errors=True)
    venv.create(ENV, symlinks=True)
    roots = []
    for name, version in re.findall(r"^ *([\w.-]+) *== *([\w.]+)", requirements, re.MULTILINE):
        sdist = HERE / f"deps/{name}-{version}.tar.gz"
        if not sdist.exists():
            sys.exit(f"error: {sdist} is missing: run `buildall deps python`.")
        subprocess.run(["tar", "--no-same-owner", "-xzf", sdist, "-C", ENV], check=True)
        root = ENV / f"{name}-{version}"
        roots.append(root / "src" if (root / "src").exists() else root)
    site = next(ENV.glob("lib/python*/site-packages"))
    (site / "pins.pth").write_text("".join(f"{root}\n" for root in roots))
    installed.write_text(requirements)


if __name__ == "__main__":
    main()
