#!/usr/bin/env bash
# Restarts the minicluster, one service after another. -format empties HDFS first.
set -euo pipefail
cd "$IMPALA_HOME/testdata/bin"

if [[ $# -gt 0 && "$*" != -format ]]; then
  echo "Usage: $0 [-format]" >&2
  exit 1
fi
./kill-all.sh
if [[ ! -f "$HADOOP_CONF_DIR/core-site.xml" ]]; then create-test-configuration.sh; fi
if [[ "$*" == -format ]]; then
  "$CLUSTER_DIR/admin" delete_data
  "$CLUSTER_DIR/admin" delete_kudu_data
fi
./run-postgres.sh
"$CLUSTER_DIR/admin" start hdfs
if [[ "$SAMPLE_EXTRAS" == true ]]; then "$CLUSTER_DIR/admin" start kudu; fi
./run-hbase.sh
./run-hive-server.sh
