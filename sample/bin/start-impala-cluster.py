#!/usr/bin/env python3
"""Restarts this checkout's statestored, catalogd and impalads, and waits until they are ready."""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

HOME = Path(os.environ["IMPALA_HOME"])
ROLES = ["impalad", "catalogd", "statestored"]


def port(name: str) -> int:
    return int(os.environ[f"SAMPLE_{name}_PORT"])


def daemons_sh(script: str, *arguments: object) -> str:
    """Runs shell code that has the functions of daemons.sh, and returns its output."""
    script = f'. "$IMPALA_HOME/testdata/bin/daemons.sh"; {script}'
    command = ["bash", "-c", script, "bash", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(1)
    return done.stdout.strip()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-s", "--cluster_size", type=int, choices=range(1, 11), default=3)
    parser.add_argument("--build_type", choices=["latest", "debug", "release"], default="latest")
    for daemon in ("impalad", "catalogd", "state_store"):
        parser.add_argument(f"--{daemon}_args", action="append", default=[])
    parser.add_argument("--per_impalad_args", default="", help="each impalad's, split by ';'")
    parser.add_argument("--jvm_args", default="")
    only = parser.add_mutually_exclusive_group()
    for flags in (
        ["--restart_statestored_only"],
        ["--restart_catalogd_only"],
        ["--restart_impalad_only", "-r"],
    ):
        role = flags[0].split("_")[1]
        only.add_argument(*flags, dest="roles", action="store_const", const=[role], default=ROLES)
    parser.add_argument("--kill", "--kill_only", action="store_true", help="start nothing")
    parser.add_argument("--force_kill", action="store_true")
    parser.add_argument("--log_dir", type=Path, default=os.environ["IMPALA_CLUSTER_LOGS_DIR"])
    return parser.parse_args()


def start(options: argparse.Namespace) -> None:
    binaries = HOME / "be/build" / options.build_type / "service"
    if not (binaries / "impalad").exists():
        sys.exit(f"ERROR: {binaries}/impalad is not built.")
    shared = [
        f"-state_store_port={port('STATESTORE')}",
        f"-catalog_service_port={port('CATALOG')}",
        f"-metastore_port={port('METASTORE')}",
        f"-webhdfs_port={port('NAMENODE_WEB')}",
        f"-default_fs={os.environ['DEFAULT_FS']}",
        f"-user={os.environ['USER']}",
    ]
    os.environ["JAVA_TOOL_OPTIONS"] = options.jvm_args
    started = []

    def launch(role: str, name: str, web_port: int, flags: list[str]) -> None:
        if role not in options.roles:
            return
        log = options.log_dir / f"{name}-out.log"
        command = [binaries / role, *shared, f"-webserver_port={web_port}"]
        command += shlex.split(" ".join(flags))
        started.append(
            (
                web_port,
                daemons_sh('start_daemon "$@"; echo $!', role, log, *command),
                log,
            )
        )

    launch("statestored", "statestored", port("STATESTORE_WEB"), options.state_store_args)
    launch("catalogd", "catalogd", port("CATALOG_WEB"), options.catalogd_args)
    for i in range(options.cluster_size):
        flags = [f"-hs2_port={port('IMPALAD') + i}"]
        flags += [text.replace("#ID", str(i)) for text in options.impalad_args]
        flags += options.per_impalad_args.split(";")[i : i + 1]
        launch(
            "impalad",
            f"impalad_node{i}" if i else "impalad",
            port("IMPALAD_WEB") + i,
            flags,
        )
    for daemon in started:
        daemons_sh('await_daemon impala "$@"', *daemon)
    print(f"The sample's daemons are ready, with {options.cluster_size} impalad(s).")


def main() -> None:
    options = parse_options()
    signal = "KILL" if options.force_kill else "TERM"
    daemons_sh('stop_daemons "$@"', signal, *options.roles)
    if not options.kill:
        start(options)


if __name__ == "__main__":
    main()
