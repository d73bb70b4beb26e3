#!/usr/bin/env python3
"""Stamps the version, the commit and the time into bin/version.info and version.cc."""

import json
import os
import subprocess
import time
from pathlib import Path


def main() -> None:
    home = Path(os.environ["IMPALA_HOME"])
    head = subprocess.run(
        ["git", "rev-parse", "HEAD"],
        cwd=home,
        capture_output=True,
        text=True,
        check=False,
    )
    stamp = {
        "VERSION": os.environ["IMPALA_VERSION"],
        "GIT_HASH": head.stdout.strip() if head.returncode == 0 else "unknown",
        "BUILD_TIME": time.ctime(),
    }
    info = "".join(f"{key}: {value}\n" for key, value in stamp.items())
    (home / "bin/version.info").write_text("# Written by gen_build_version.py\n" + info)
    constants = "".join(
        f"const char* const sample::{key} = {json.dumps(value)};\n" for key, value in stamp.items()
    )
    (home / "be/src/common/version.cc").write_text('#include "common/version.h"\n\n' + constants)
    print(info, end="")


if __name__ == "__main__":
    main()
