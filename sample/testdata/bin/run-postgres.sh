#!/usr/bin/env bash
# Starts this checkout's own PostgreSQL, unless it is running. The first run creates it.
set -euo pipefail
# shellcheck source=/dev/null
. "$IMPALA_HOME/testdata/bin/postgres.sh"

mkdir -p "$POSTGRES_DIR"
exec 8<"$IMPALA_HOME/testdata/cluster"
flock 8
if postgres_pid >/dev/null; then exit 0; fi

# Debian keeps the server's programs off the path.
PATH="$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH"
if ! command -v initdb >/dev/null; then
  echo "ERROR: PostgreSQL's server is not installed (the package postgresql)." >&2
  exit 1
fi

# Whoever reaches the socket is trusted, so its directory must be ours alone.
server_uid="$(as_server_user id -u)"
if mkdir -m 700 "$PGHOST" 2>/dev/null; then chown "$server_uid" "$PGHOST"; fi
if [[ "$(stat -c %u:%a "$PGHOST")" != "$server_uid:700" ]]; then
  echo "ERROR: $PGHOST is someone else's: choose another SAMPLE_PORT_BASE." >&2
  exit 1
fi

# The server's user may be unable to enter the directories above the checkout, such as /root.
# An open descriptor takes it straight there.
chown "$server_uid" "$POSTGRES_DIR"
exec 9<"$POSTGRES_DIR"
inside=/proc/self/fd/9
cd /

if [[ ! -d "$POSTGRES_DIR/data" ]]; then
  rm -rf "$POSTGRES_DIR/new"
  as_server_user initdb -D $inside/new --username=postgres --auth-local=trust --auth-host=scram-sha-256 \
    --encoding=UTF8 --locale=C --no-sync >/dev/null
  as_server_user postgres --single -D $inside/new -c log_min_messages=fatal postgres >/dev/null \
    <<<"CREATE ROLE hiveuser LOGIN CREATEDB PASSWORD 'password'"
  mv "$POSTGRES_DIR/new" "$POSTGRES_DIR/data"
fi

echo "Starting PostgreSQL on port $PGPORT"
rm -f "$POSTGRES_DIR/data/postmaster.pid"
if ! as_server_user pg_ctl start --silent --wait --timeout=300 -D $inside/data -l $inside/postgres.log \
  -o "-h 127.0.0.1 -p $PGPORT -k $PGHOST -c fsync=off -c shared_buffers=16MB" 8<&-; then
  tail -n 20 "$POSTGRES_DIR/postgres.log" >&2
  exit 1
fi
