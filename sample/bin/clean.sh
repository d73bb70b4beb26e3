#!/usr/bin/env bash
# Removes what the build made, the logs and the generated site files. It stops nothing.
set -euo pipefail
cd "$IMPALA_HOME"

(cd java && mvn-quiet.sh clean)
rm -f "$HADOOP_CONF_DIR"/{core,hbase,hive}-site.xml
rm -rf "${IMPALA_LOGS_DIR:?}"/* package
# shellcheck disable=SC2086 # a list of directories
mkdir -p $IMPALA_ALL_LOGS_DIRS
git clean -Xdfq be shell
clean-cmake.sh
