#!/usr/bin/env bash
# Stops this checkout's services, but for PostgreSQL, which on a real machine is the system's.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

stop_daemons KILL impalad catalogd statestored
"$IMPALA_HOME/testdata/bin/kill-hive-server.sh"
"$IMPALA_HOME/testdata/bin/kill-hbase.sh"
"$CLUSTER_DIR/admin" stop kudu
"$CLUSTER_DIR/admin" stop hdfs
