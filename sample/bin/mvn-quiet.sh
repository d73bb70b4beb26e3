#!/usr/bin/env bash
# Runs Maven, keeps all of its output in mvn.log and shows the lines that matter.
set -euo pipefail

mkdir -p "$IMPALA_MVN_LOGS_DIR"
log="$IMPALA_MVN_LOGS_DIR/mvn.log"
read -ra options <<<"${IMPALA_MAVEN_OPTIONS-}"
echo "Running mvn ${options[*]} $* in $PWD" | tee -a "$log"
# Each of Maven's lines starts with the time, and grep holds them back until it has a block.
logger=-Dorg.slf4j.simpleLogger
mvn -B "${options[@]}" "$logger.showDateTime" "$logger.dateTimeFormat=HH:mm:ss" "$@" |
  tee -a "$log" | grep -E 'WARNING|ERROR|SUCCESS|FAILURE|Test'
