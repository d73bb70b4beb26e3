#!/usr/bin/env bash
# Replaces the metastore's database with a dump. Like Impala's script, it drops before it looks.
set -euo pipefail

if [[ $# -ne 1 || ! -f "$1" ]]; then
  echo "Usage: $0 DUMP" >&2
  exit 1
fi
dropdb -U hiveuser --if-exists "$METASTORE_DB"
createdb -U hiveuser "$METASTORE_DB"
{
  sed -e "s/jenkins/$USER/g" -e "s|hdfs://localhost:20500|$DEFAULT_FS|g" "$1"
  for table in TABLE_PARAMS PARTITION_PARAMS; do
    echo "DELETE FROM public.\"$table\" WHERE \"PARAM_KEY\" = 'cache_directive_id';"
  done
} | psql -X -q -U hiveuser -d "$METASTORE_DB" >/dev/null
