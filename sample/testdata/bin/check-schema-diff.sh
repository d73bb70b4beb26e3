#!/usr/bin/env bash
# Fails if the data sets have changed since the commit of the snapshot that is loaded.
set -euo pipefail

commit="$(hdfs dfs -cat /test-warehouse/githash.txt 2>/dev/null)" || exit 0
git -C "$IMPALA_HOME" diff --exit-code "$commit" HEAD -- "testdata/datasets/${1-}"
