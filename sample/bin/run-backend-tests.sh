#!/usr/bin/env bash
# Runs the C++ unit tests, which must be built already.
set -euo pipefail
cd "$IMPALA_HOME"

export GTEST_OUTPUT="xml:$IMPALA_BE_TEST_LOGS_DIR/"
exec ctest --output-on-failure ${SKIP_BE_TEST_PATTERN:+-E "$SKIP_BE_TEST_PATTERN"}
