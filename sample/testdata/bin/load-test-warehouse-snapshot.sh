#!/usr/bin/env bash
# Replaces /test-warehouse with a snapshot. Like Impala's script, it deletes before it looks.
set -euo pipefail

if [[ $# -ne 1 || ! -f "$1" ]]; then
  echo "Usage: $0 SNAPSHOT.tar.gz" >&2
  exit 1
fi
read -rp "Replace all of /test-warehouse (y/n)? " answer
[[ "$answer" == [Yy] ]]

hdfs dfs -rm -r -f -skipTrash /test-warehouse
staging="$(dirname "$1")/hdfs-staging-tmp"
rm -rf "$staging"
mkdir "$staging"
tar -xzf "$1" -C "$staging"
if [[ ! -f "$staging/test-warehouse/githash.txt" ]]; then
  echo "ERROR: $1 has no test-warehouse/githash.txt." >&2
  exit 1
fi
hdfs dfs -put "$staging/test-warehouse" /
rm -rf "$staging"
