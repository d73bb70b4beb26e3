#!/usr/bin/env bash
# Stops this checkout's HiveServer2 and Hive Metastore.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

if [[ "$*" != -only_metastore ]]; then stop_daemons TERM hiveserver2; fi
if [[ "$*" != -only_hiveserver ]]; then stop_daemons TERM metastore; fi
