#!/usr/bin/env bash
# Stops this checkout's HBase and ZooKeeper.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

stop_daemons KILL hbase-master hbase-regionserver
stop_daemons TERM zookeeper
rm -f "$IMPALA_CLUSTER_LOGS_DIR"/hbase/*.pid
