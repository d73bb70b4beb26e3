#!/usr/bin/env bash
# Runs every suite that is not turned off by its variable. One that fails does not stop the rest.
# shellcheck disable=SC2086 # the *_ARGS and *_FILES variables are lists
set -euo pipefail
cd "$IMPALA_HOME"

: "${BE_TEST:=true}" "${FE_TEST:=true}" "${EE_TEST:=true}" "${JDBC_TEST:=true}" "${CLUSTER_TEST:=true}"
: "${EXPLORATION_STRATEGY:=core}" "${TIMEOUT_FOR_RUN_ALL_TESTS_MINS:=1200}"
while getopts e:ct: option; do
  case "$option" in
    e) EXPLORATION_STRATEGY="$OPTARG" ;;
    t) TIMEOUT_FOR_RUN_ALL_TESTS_MINS="$OPTARG" ;;
    c) ;;
    *) exit 1 ;;
  esac
done

# The watchdog ends this script, and leaves the test that hangs.
(
  sleep "${TIMEOUT_FOR_RUN_ALL_TESTS_MINS}m" &
  trap 'kill $!; exit' TERM
  wait
  echo "**** run-all-tests.sh TIMED OUT! ****"
  kill $$
) &
trap 'kill $! 2>/dev/null || true' EXIT

status=0
if [[ "$BE_TEST" == true ]]; then
  run-backend-tests.sh || status=1
fi
if [[ "$FE_TEST" == true ]]; then
  (cd fe && mvn-quiet.sh -fae test '-Dtest=!JdbcTest') || status=1
  # This module deletes its jar before it runs its tests, and makes no new one if they fail.
  if ! (cd java/planner && mvn-quiet.sh -fae install); then
    status=1
    (cd java/planner && mvn-quiet.sh install -DskipTests)
  fi
fi
if [[ "$EE_TEST" == true ]]; then
  start-impala-cluster.py --log_dir="$IMPALA_EE_TEST_LOGS_DIR" ${TEST_START_CLUSTER_ARGS-}
  (cd tests && ./run-tests.py --exploration_strategy="$EXPLORATION_STRATEGY" ${RUN_TESTS_ARGS-} ${EE_TEST_FILES-}) ||
    status=1
fi
if [[ "$JDBC_TEST" == true ]]; then
  (cd fe && mvn-quiet.sh test -Dtest=JdbcTest) || status=1
fi
if [[ "$CLUSTER_TEST" == true ]]; then
  rm -rf "$IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR"
  tests/run-custom-cluster-tests.sh ${RUN_CUSTOM_CLUSTER_TESTS_ARGS-} || status=1
fi
exit $status
