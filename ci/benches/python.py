#!/usr/bin/env python3
"""Python sdists from an index that is 100 ms away.

The index holds 87 sdists, as many as Impala's master pins, of 30 MB in all. It runs on loopback
and waits 100 ms before each answer. Opening a connection is free, which favours Impala's way,
since that opens one for each request.

Impala's way is modelled on its pip_download.py: min(cores, 4) threads, each running one wget for
a project's page and one for the file, and comparing the hash. buildall runs `deps python` in a
minimal checkout, so its time includes starting up and reading the checkout's configuration.
"""

from __future__ import annotations

import gzip
import hashlib
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import measure

PROJECTS = [f"project{number}" for number in range(87)]
DELAY = 0.1
STUB = Path(__file__).resolve().parents[2] / "tests/support/stub"


class Index(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []
        self.files: dict[str, bytes] = {}
        generator = random.Random(0)
        for number, project in enumerate(PROJECTS):
            size = 2_700_000 if number % 11 == 0 else 100_000
            sdist = gzip.compress(generator.randbytes(size), compresslevel=1)
            path = f"/packages/{project}-1.0.tar.gz"
            link = f'<a href="../..{path}#sha256={hashlib.sha256(sdist).hexdigest()}">sdist</a>'
            self.files[path] = sdist
            self.files[f"/simple/{project}/"] = link.encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Index

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        time.sleep(DELAY)
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def impalas_way(index: Index, deps: Path) -> float:
    def download(project: str) -> None:
        wget = ["wget", "--no-proxy", "-q", "-O"]
        page = subprocess.check_output([*wget, "-", f"{index.url}/simple/{project}/"], text=True)
        name, digest = re.findall(r'packages/(.*?)#sha256=(.*?)"', page)[0]
        if not (deps / name).exists():
            subprocess.check_call([*wget, str(deps / name), f"{index.url}/packages/{name}"])
        if hashlib.sha256((deps / name).read_bytes()).hexdigest() != digest:
            raise SystemExit(f"{name} is damaged")

    start = time.perf_counter()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        list(pool.map(download, PROJECTS))
    return time.perf_counter() - start


def write_checkout(root: Path) -> Path:
    deps = root / "infra/python/deps"
    deps.mkdir(parents=True)
    (root / "bin").mkdir()
    shutil.copy(STUB / "impala-config.sh", root / "bin")
    shutil.copy(STUB / "bootstrap_toolchain.py", root / "bin")
    shutil.copy(STUB / "flags.txt", root / "buildall.sh")
    (deps / "pip_download.py").write_text("REQUIREMENTS_FILES = ['requirements.txt']\n")
    (deps / "requirements.txt").write_text("".join(f"{name} == 1.0\n" for name in PROJECTS))
    return deps


def compare(binary: Path, index: Index, home: Path) -> None:
    deps = write_checkout(home / "impala")
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "PYPI_MIRROR": index.url}
    requests: dict[str, int] = {}

    def rival(name: str, remove: list[str], work: Callable[[], float]) -> Callable[[], float]:
        def timed() -> float:
            for path in [path for pattern in remove for path in home.glob(pattern)]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            index.requests.clear()
            seconds = work()
            requests[name] = len(index.requests)
            for project in PROJECTS:
                sdist = f"{project}-1.0.tar.gz"
                if (deps / sdist).read_bytes() != index.files[f"/packages/{sdist}"]:
                    raise SystemExit(f"{name} got {sdist} wrong")
            return seconds

        return timed

    def ours() -> float:
        return measure.run([binary, "deps", "python"], env, home / "impala").seconds

    checkout = ["impala/infra/python/deps/*.tar.gz", "impala/.buildall"]
    cases = {"Cold": [*checkout, ".cache"], "A second checkout": checkout, "Nothing to do": []}
    cases["Cold, after `deps lock`"] = cases["Cold"]
    rows = []
    for case, remove in cases.items():
        if "lock" in case:
            measure.run([binary, "deps", "lock"], env, home / "impala")
        times = measure.side_by_side(
            {
                "theirs": rival("theirs", remove, lambda: impalas_way(index, deps)),
                "ours": rival("ours", remove, ours),
            }
        )
        cells = [f"{times[name]:.2f} s, {requests[name]} requests" for name in times]
        rows.append([case, *cells, f"{times['theirs'] / times['ours']:.1f}x"])
    measure.table(["87 sdists, 100 ms to the index", "Impala's way", "buildall", "Ratio"], rows)


def main() -> None:
    with Index() as index, tempfile.TemporaryDirectory() as home:
        threading.Thread(target=index.serve_forever, daemon=True).start()
        compare(Path(sys.argv[1]).resolve(), index, Path(home))
        index.shutdown()


if __name__ == "__main__":
    main()
