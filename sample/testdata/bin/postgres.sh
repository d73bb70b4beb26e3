# shellcheck shell=bash
# What run-postgres.sh and kill-postgres.sh share.

POSTGRES_DIR="$CLUSTER_DIR/postgres"

# The server's pid, if the process in the pid file really works in this checkout's data.
postgres_pid() {
  local pid
  pid="$(head -n 1 "$POSTGRES_DIR/data/postmaster.pid" 2>/dev/null)" || return 1
  [[ -n "$pid" ]] || return 1
  # Root in a container may not look into another user's process, but that user may.
  [[ "$(as_server_user stat -Lc %d:%i "/proc/$pid/cwd" 2>/dev/null)" == "$(stat -c %d:%i "$POSTGRES_DIR/data")" ]] &&
    echo "$pid"
}

# PostgreSQL refuses to run as root.
as_server_user() {
  if ((UID == 0)); then
    setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
  else
    "$@"
  fi
}
