#!/usr/bin/env bash
# Runs the tests that restart the daemons with flags of their own.
set -euo pipefail
cd "$IMPALA_HOME/tests"

read -ra files <<<"${CLUSTER_TEST_FILES:-custom_cluster}"
status=0
impala-py.test "${files[@]}" "$@" \
  --junitxml="$IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR/results/TEST-impala-custom-cluster.xml" || status=$?
# pytest's 5 means that nothing was selected, as in an empty shard.
exit $((status == 5 ? 0 : status))
