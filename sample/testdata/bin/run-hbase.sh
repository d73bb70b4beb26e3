#!/usr/bin/env bash
# Restarts ZooKeeper, and with SAMPLE_EXTRAS=true HBase too.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

"$IMPALA_HOME/testdata/bin/kill-hbase.sh"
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
  -Djava.net.preferIPv4Stack=true -Dzookeeper.admin.enableServer=false -cp "$ZOOKEEPER_HOME/lib/*" \
  org.apache.zookeeper.server.ZooKeeperServerMain "$logs/zoo.cfg"
echo $! >"$logs/hbase-$USER-zookeeper.pid"
await_daemon zookeeper "$SAMPLE_ZOOKEEPER_PORT" $! "$log"
[[ "$SAMPLE_EXTRAS" == true ]] || exit 0

# start_hbase ROLE CLASS
start_hbase() {
  # shellcheck disable=SC2086 # a list of flags
  start_daemon "hbase-$1" "$logs/hbase-$USER-$1-localhost.out" "$JAVA" "-Dproc_$1" $SAMPLE_JVM_FLAGS -Xmx256m \
    -Djava.net.preferIPv4Stack=true --add-opens=java.base/{java.lang,java.lang.reflect,java.nio,sun.nio.ch,jdk.internal.misc}=ALL-UNNAMED \
    -cp "$IMPALA_CLUSTER_NODES_DIR/node-1/etc/hadoop/conf:$HBASE_CONF_DIR:$HBASE_HOME/lib/*:$HADOOP_HOME/lib/*" \
    "org.apache.hadoop.hbase.$1.$2" start
  echo $! >"$logs/hbase-$USER-$1.pid"
}

echo "Starting HBase (http://localhost:$SAMPLE_HBASE_WEB_PORT)"
start_hbase regionserver HRegionServer
start_hbase master HMaster
await_daemon hbase "$SAMPLE_HBASE_WEB_PORT" $! "$logs/hbase-$USER-master-localhost.out"
