#!/usr/bin/env bash
# Runs Maven, keeps all of its output in mvn.log and shows the lines that matter.
set -euo pipefail

mkdir -p "$IMPALA_MVN_LOGS_DIR"
log="$IMPALA_MVN_LOGS_DIR/mvn.log"
read -ra options <<<"${IMPALA_MAVEN_OPTIONS-}"
echo "Running mvn ${options[*]} $* in $PWD" | tee -a "$log"
mvn -B "${options[@]}" "$@" | tee -a "$log" | grep --line-buffered -E 'WARNING|ERROR|SUCCESS|FAILURE|Tests run'
