#!/usr/bin/env bash
# Generates the minicluster's configuration and, when asked or when there is none, the metastore.
set -euo pipefail

create=false
upgrade=false
for flag in "$@"; do
  case "$flag" in
    -create_metastore) create=true ;;
    -upgrade_metastore_db) upgrade=true ;;
    -create_ranger_policy_db) echo "The sample has no Ranger, so there is no policy database to create." ;;
    *)
      echo "Usage: $0 [-create_metastore] [-upgrade_metastore_db] [-create_ranger_policy_db]" >&2
      exit 1
      ;;
  esac
done

mkdir -p "$IMPALA_CLUSTER_LOGS_DIR"
python3 - "$HADOOP_CONF_DIR"/*.template <<'PYTHON'
import html, os, pathlib, string, sys
values = {name: html.escape(value) for name, value in os.environ.items()}
for template in map(pathlib.Path, sys.argv[1:]):
    template.with_suffix("").write_text(string.Template(template.read_text()).substitute(values))
PYTHON
"$CLUSTER_DIR/admin" create_cluster

"$IMPALA_HOME/testdata/bin/run-postgres.sh"
if $create || ! psql -X -U hiveuser -d "$METASTORE_DB" -c '' 2>/dev/null; then
  echo "Creating the metastore database $METASTORE_DB"
  dropdb -U hiveuser --if-exists "$METASTORE_DB"
  createdb -U hiveuser "$METASTORE_DB"
  schema="$HIVE_HOME/scripts/metastore/upgrade/postgres/hive-schema-${IMPALA_HIVE_VERSION%.*}.0.postgres.sql"
  psql -X -U hiveuser -d "$METASTORE_DB" -1 -v ON_ERROR_STOP=1 -f "$schema" >"$IMPALA_CLUSTER_LOGS_DIR/schematool.log"
elif $upgrade; then
  hive --service schemaTool -dbType postgres -upgradeSchema
fi
