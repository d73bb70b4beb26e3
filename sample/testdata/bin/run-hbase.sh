#!/usr/bin/env bash
# Restarts ZooKeeper, the only part of HBase that the sample has.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

stop_daemons TERM zookeeper
logs="$IMPALA_CLUSTER_LOGS_DIR/hbase"
rm -rf "$IMPALA_CLUSTER_LOGS_DIR/zoo"
mkdir -p "$logs"
# As in HBase, ZooKeeper's settings are the hbase.zookeeper.property.* of hbase-site.xml.
python3 - "$HBASE_CONF_DIR/hbase-site.xml" >"$logs/zoo.cfg" <<'PYTHON'
import sys, xml.etree.ElementTree
for entry in xml.etree.ElementTree.parse(sys.argv[1]).iter("property"):
    _, found, name = entry.findtext("name").partition("hbase.zookeeper.property.")
    if found:
        print(f"{name}={entry.findtext('value')}")
PYTHON

echo "Starting ZooKeeper on port $SAMPLE_ZOOKEEPER_PORT"
log="$logs/hbase-$USER-zookeeper.out"
# shellcheck disable=SC2086 # a list of flags
start_daemon zookeeper "$log" "$JAVA" -Dproc_zookeeper $SAMPLE_JVM_FLAGS -Xmx64m \
  -Djava.net.preferIPv4Stack=true -Dzookeeper.admin.enableServer=false -cp "$HBASE_HOME/lib/*" \
  org.apache.zookeeper.server.ZooKeeperServerMain "$logs/zoo.cfg"
echo $! >"$logs/hbase-$USER-zookeeper.pid"
await_daemon zookeeper "$SAMPLE_ZOOKEEPER_PORT" $! "$log"
