#!/usr/bin/env bash
# Restarts the Hive Metastore, and with SAMPLE_EXTRAS=true HiveServer2 too.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

metastore=true
hiveserver="$SAMPLE_EXTRAS"
case "$*" in
  "") ;;
  -only_metastore) hiveserver=false ;;
  -only_hiveserver) metastore=false ;;
  *)
    echo "Usage: $0 [-only_metastore | -only_hiveserver]" >&2
    exit 1
    ;;
esac

# restart SERVICE PORT LOG [ARGUMENT...]
restart() {
  stop_daemons TERM "$1"
  echo "Starting $1 on port $2"
  local log="$IMPALA_CLUSTER_LOGS_DIR/hive/$3"
  start_daemon "$1" "$log" hive --service "$1" "${@:4}"
  await_daemon "$1" "$2" $! "$log"
}

if $metastore; then restart metastore "$SAMPLE_METASTORE_PORT" hive-metastore.out -p "$SAMPLE_METASTORE_PORT"; fi
if $hiveserver; then restart hiveserver2 "$SAMPLE_HIVESERVER2_PORT" hive-server2.out; fi
