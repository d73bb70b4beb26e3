# shellcheck shell=bash
# Starts, finds and stops the sample's daemons.
#
# Each one has its name and this checkout's path in its environment. That survives the loss of
# a pid file, and no process of another checkout or program can be taken for it.

_daemon_tag() {
  echo "SAMPLE_DAEMON=$1:$(realpath "$IMPALA_HOME")"
}

# daemon_pids NAME
daemon_pids() {
  grep -lszxF "$(_daemon_tag "$1")" /proc/[0-9]*/environ | cut -d/ -f3 || true
}

# start_daemon NAME LOG COMMAND...: leaves the pid in $!.
start_daemon() {
  mkdir -p "$(dirname "$2")"
  env "$(_daemon_tag "$1")" "${@:3}" </dev/null &>"$2" &
}

# await_daemon PROBE PORT PID[,PID] LOG: fails with the end of the log if the daemon dies first.
await_daemon() {
  if ! "$IMPALA_HOME/testdata/bin/await-service.py" "$1" "$2" "$3"; then
    tail -n 20 "$4" >&2
    return 1
  fi
}

# stop_daemons SIGNAL NAME...: returns when they are gone. After ten seconds it uses KILL.
stop_daemons() {
  local name pid pids=() deadline=$((SECONDS + 10))
  for name in "${@:2}"; do
    mapfile -t -O "${#pids[@]}" pids < <(daemon_pids "$name")
  done
  ((${#pids[@]})) || return 0
  kill "-$1" "${pids[@]}" 2>/dev/null || true
  for pid in "${pids[@]}"; do
    # Until the last thread has gone, the ports are still held.
    while grep -qs '^State:.[^ZX]' "/proc/$pid"/task/*/status; do
      if ((SECONDS > deadline)); then kill -KILL "$pid" 2>/dev/null || true; fi
      sleep 0.05
    done
  done
}
