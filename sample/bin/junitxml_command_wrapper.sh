#!/usr/bin/env bash
# CMake starts every compile, link and custom command through this. It notes those that fail.
"$@" && exit
status=$?
mkdir -p "$IMPALA_HOME/logs"
echo "$*" >>"$IMPALA_HOME/logs/failed-build-commands.txt"
exit "$status"
