"""Stands in for one daemon of the minicluster: `daemon.py SERVICE STATE_DIR PORT...`.

It answers in the shapes that the real server's source gives. While STATE_DIR/SERVICE.unready
exists, it gives the answer of a server that is still starting; the file's text picks which.
"""

import json
import socket
import struct
import sys
import threading
from pathlib import Path

SERVICE, STATE = sys.argv[1], Path(sys.argv[2])


def unready():
    try:
        return (STATE / f"{SERVICE}.unready").read_text()
    except FileNotFoundError:
        return None


def counted(stream):
    return stream.read(struct.unpack(">i", stream.read(4))[0])


def web_page(path, how):
    if (SERVICE, path) == ("hdfs", "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"):
        bean = {
            "FSState": "safeMode" if how == "safe" else "Operational",
            "NumLiveDataNodes": 2 if how == "few" else 3,
        }
        return 200, {"beans": [] if how == "early" else [bean]}
    if (SERVICE, path) == ("hbase", "/jmx?qry=Hadoop:service=HBase,name=Master,sub=Server"):
        bean = {
            "tag.isActiveMaster": "false" if how == "backup" else "true",
            "numRegionServers": 1 if how == "few" else 3,
            "masterFinishedInitializationTime": 0 if how == "early" else 1700000000000,
        }
        return 200, {"beans": [bean]}
    if (SERVICE, path) == ("kudu", "/dump-entities"):
        if how == "early":
            return 200, {"error": "Service unavailable: CatalogManager is not running"}
        servers = [{"uuid": str(n), "live": n > 0 or how != "few"} for n in range(3)]
        return 200, {"tables": [], "tablets": [], "tablet_servers": servers}
    if (SERVICE, path) == ("yarn", "/ws/v1/cluster/metrics"):
        return 200, {"clusterMetrics": {"activeNodes": 0 if how else 1}}
    if SERVICE == "kms" and path.startswith("/kms/v1/keys/names?user.name="):
        return (503, "") if how else (200, [])
    if (SERVICE, path) == ("ranger", "/login.jsp"):
        return (404 if how else 200), "<html>"
    if (SERVICE, path) == ("impala", "/healthz"):
        return (503, "Not Available") if how else (200, "OK")
    return 404, ""


def http(stream, how):
    path = stream.readline().split()[1].decode()
    while stream.readline().strip():
        pass
    status, body = web_page(path, how)
    text = body if isinstance(body, str) else json.dumps(body)
    return f"HTTP/1.1 {status} -\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


def postgres(stream, how):
    stream.read(struct.unpack(">i", stream.read(4))[0] - 4)
    if how:
        fields = b"SFATAL\0C57P03\0Mthe database system is starting up\0\0"
        return b"E" + struct.pack(">i", len(fields) + 4) + fields
    return b"R" + struct.pack(">ii", 8, 0)


def zookeeper(stream, how):
    assert stream.read(4) == b"srvr"
    if how:
        return b"This ZooKeeper instance is not currently serving requests\n"
    return b"Zookeeper version: 3.8.1\nZxid: 0x0\nMode: standalone\nNode count: 5\n"


def metastore(stream, how):
    assert stream.read(4) == b"\x80\x01\x00\x01"
    method, sequence = counted(stream), stream.read(4)
    assert (stream.read(3), counted(stream), stream.read(1)) == (b"\x0b\0\1", b"default", b"\0")
    head = b"\x80\x01\x00\x02" + struct.pack(">i", len(method)) + method + sequence
    # Field 0 is the database, field 2 a MetaException.
    return head + b"\x0c" + struct.pack(">h", 2 if how else 0) + b"\0\0"


def hiveserver2(stream, how):
    assert (stream.read(1), counted(stream), stream.read(1)) == (b"\1", b"PLAIN", b"\2")
    _, user, password = counted(stream).split(b"\0")
    return (b"\5" if user and password and not how else b"\3") + struct.pack(">i", 0)


def serve(listener):
    protocols = {p.__name__: p for p in (postgres, zookeeper, metastore, hiveserver2)}
    while True:
        connection, _ = listener.accept()
        with connection, connection.makefile("rb") as stream:
            try:
                if unready() == "silent":
                    stream.read()
                else:
                    connection.sendall(protocols.get(SERVICE, http)(stream, unready()))
            except (OSError, IndexError, struct.error):
                continue


for port in sys.argv[3:]:
    server = socket.create_server(("127.0.0.1", int(port)))
    threading.Thread(target=serve, args=(server,), daemon=True).start()
print(f"{SERVICE} is listening", flush=True)
# A test that is killed must not leave its daemons behind.
while STATE.exists():
    threading.Event().wait(1)
