#!/usr/bin/env python3
"""Downloads the source distribution of each pin into the working directory."""

import hashlib
import html
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urldefrag, urljoin
from urllib.request import urlopen


def index_that_pip_uses() -> str:
    """The root of pip's index. Its help shows the default after pip's own settings."""
    usage = subprocess.check_output(
        [sys.executable, "-m", "pip", "download", "--help"],
        env={**os.environ, "COLUMNS": "1000"},
        text=True,
    )
    default = re.search(r"Package Index \(default (\S+?)(/simple)?/?\)", usage)
    if default is None:
        sys.exit("pip does not say which index it uses: set PYPI_MIRROR.")
    return default[1]


PYPI_MIRROR = os.environ.get("PYPI_MIRROR") or index_that_pip_uses()

REQUIREMENTS_FILES = ["requirements.txt"]


def download(name: str, version: str) -> None:
    sdist = Path(f"{name}-{version}.tar.gz")
    if sdist.exists():
        return
    with urlopen(f"{PYPI_MIRROR}/simple/{name}/", timeout=60) as page:
        links = re.findall(r'href="([^"]+)"', page.read().decode())
        links = [urldefrag(urljoin(page.url, html.unescape(link))) for link in links]
    for url, fragment in links:
        if url.endswith(f"/{sdist}"):
            with urlopen(url, timeout=60) as response:
                content = response.read()
            algorithm, _, digest = fragment.partition("=")
            if digest and hashlib.new(algorithm, content).hexdigest() != digest:
                sys.exit(f"{sdist} does not have the hash that the index gives.")
            sdist.write_bytes(content)
            print(f"Downloaded {sdist}")
            return
    sys.exit(f"The index has no {sdist}.")


def main() -> None:
    for requirements in REQUIREMENTS_FILES:
        text = Path(requirements).read_text()
        for name, version in re.findall(r"^ *([\w.-]+) *== *([\w.]+)", text, re.MULTILINE):
            download(name, version)


if __name__ == "__main__":
    main()
