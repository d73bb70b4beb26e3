#!/usr/bin/env bash
# Stops this checkout's Hive Metastore.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/daemons.sh"

stop_daemons TERM metastore
