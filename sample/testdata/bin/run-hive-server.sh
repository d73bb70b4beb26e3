#!/usr/bin/env bash
# Restarts the Hive Metastore, the only part of Hive that the sample has.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

for flag in "$@"; do
  case "$flag" in
    -only_metastore) ;;
    -if_not_running) [[ -z "$(daemon_pids metastore)" ]] || exit 0 ;;
    *)
      echo "Usage: $0 [-only_metastore] [-if_not_running]" >&2
      exit 1
      ;;
  esac
done

stop_daemons TERM metastore
echo "Starting the Hive Metastore on port $SAMPLE_METASTORE_PORT"
log="$IMPALA_CLUSTER_LOGS_DIR/hive/hive-metastore.out"
start_daemon metastore "$log" hive --service metastore -p "$SAMPLE_METASTORE_PORT"
await_daemon metastore "$SAMPLE_METASTORE_PORT" $! "$log"
