#!/usr/bin/env bash
# Removes CMake's state, so that the next configure starts afresh.
set -euo pipefail
cd "$IMPALA_HOME"

rm -rf CMakeCache.txt CMakeFiles .cmake_build_type
find be common java shell -name CMakeFiles -prune -exec rm -rf {} +
