#!/usr/bin/env python3
"""await-service.py PROBE PORT PID[,PID]: waits until a service answers, or a process is gone."""

import json
import socket
import struct
import sys
import time
from http.client import HTTPConnection, HTTPException
from pathlib import Path

PATIENCE_SECONDS = 600


def get(port: int, target: str) -> bytes:
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request("GET", target)
    return connection.getresponse().read()


def exchange(port: int, request: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
        connection.sendall(request)
        return connection.recv(4096)


def hdfs(port: int) -> bool:
    reply = json.loads(get(port, "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"))
    state = reply["beans"][0]
    return bool(state["FSState"] == "Operational" and state["NumLiveDataNodes"])


def zookeeper(port: int) -> bool:
    return b"Zookeeper version" in exchange(port, b"srvr")


def metastore(port: int) -> bool:
    """As Impala's wait-for-metastore.py does, this asks for the database `default`."""
    method, database = b"get_database", b"default"
    call = struct.pack(">II", 0x80010001, len(method)) + method + struct.pack(">I", 0)
    call += struct.pack(">BHI", 11, 1, len(database)) + database + b"\0"
    # Field 0 is the result, and the others are exceptions.
    return method + struct.pack(">IBH", 0, 12, 0) in exchange(port, call)


def hiveserver2(port: int) -> bool:
    start, ok, complete = b"\1", b"\2", b"\5"
    login = start + b"\0\0\0\5PLAIN" + ok + b"\0\0\0\4\0-\0-"
    return exchange(port, login).startswith(complete)


def hbase(port: int) -> bool:
    reply = json.loads(get(port, "/jmx?qry=Hadoop:service=HBase,name=Master,sub=Server"))
    return bool(reply["beans"][0]["masterFinishedInitializationTime"])


def kudu(port: int) -> bool:
    return bool(json.loads(get(port, "/dump-entities"))["tablet_servers"])


def impala(port: int) -> bool:
    return get(port, "/healthz") == b"OK"


def is_alive(pid: str) -> bool:
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def main() -> None:
    name, port, pids = sys.argv[1:]
    probes = (hdfs, zookeeper, metastore, hiveserver2, hbase, kudu, impala)
    probe = next(probe for probe in probes if probe.__name__ == name)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while all(map(is_alive, pids.split(","))):
        try:
            if probe(int(port)):
                return
        except (OSError, HTTPException, LookupError, ValueError):
            pass
        if time.monotonic() > deadline:
            sys.exit(f"ERROR: {name} on port {port} is not ready after {PATIENCE_SECONDS} s.")
        time.sleep(0.1)
    sys.exit(f"ERROR: {name} on port {port} died while starting.")


if __name__ == "__main__":
    main()
