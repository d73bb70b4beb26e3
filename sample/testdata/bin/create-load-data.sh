#!/usr/bin/env bash
# Loads the test tables: their files into HDFS, and their definitions into the metastore.
set -euo pipefail

snapshot=
load_metadata=true
load_files=true
while (($#)); do
  case "$1" in
    -snapshot_file)
      snapshot="$(realpath "$2")"
      shift
      ;;
    -skip_metadata_load) load_metadata=false ;;
    -skip_snapshot_load) load_files=false ;;
    -skip_ranger) ;;
    -exploration_strategy | -timeout) shift ;;
    *)
      echo "Usage: $0 [-snapshot_file FILE] [-skip_metadata_load] [-skip_snapshot_load]" >&2
      exit 1
      ;;
  esac
  shift
done

cd "$IMPALA_HOME/testdata"
if $load_files && [[ -n "$snapshot" ]]; then
  bin/load-test-warehouse-snapshot.sh "$snapshot"
  if ! bin/check-schema-diff.sh; then
    echo "The schema has changed since the snapshot, so the tables are created again."
    load_metadata=true
  fi
elif $load_files && $load_metadata; then
  echo "Copying the tables' files into HDFS"
  if [[ ! -d target ]]; then create_testdata.sh; fi
  hdfs dfs -mkdir -p /test-warehouse
  hdfs dfs -put -f target/functional.db /test-warehouse
fi

start_daemons() {
  # The table flock reads the files of birds, which catalogd allows only with this flag.
  local flag=-allow_table_locations=true more
  read -ra more <<<"${START_CLUSTER_ARGS-}"
  start-impala-cluster.py --log_dir="$IMPALA_DATA_LOADING_LOGS_DIR" --catalogd_args="$flag" "${more[@]}"
}
start_daemons

if $load_metadata; then
  echo "Creating the tables"
  if [[ $'\n'"$(impala-shell.sh -B -q 'show databases')"$'\n' != *$'\nfunctional\n'* ]]; then
    impala-shell.sh -B -q 'create database functional'
  fi
  for table in $(impala-shell.sh -B -q 'show tables in functional'); do
    impala-shell.sh -B -q "drop table functional.$table"
  done
  sed -n 's/{db_name}{db_suffix}/functional/p' datasets/functional/functional_schema_template.sql | impala-shell.sh -B
fi
echo "The data is loaded."
