#!/usr/bin/env bash
# Stops this checkout's PostgreSQL, if it is running.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/postgres.sh"

if pid="$(postgres_pid)"; then
  kill -INT "$pid"
  while postgres_pid >/dev/null; do sleep 0.05; done
fi
rmdir "$PGHOST" 2>/dev/null || true
