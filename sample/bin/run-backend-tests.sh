#!/usr/bin/env bash
# Runs the C++ unit tests, which must be built already.
set -euo pipefail
cd "$IMPALA_HOME"

export GTEST_OUTPUT="xml:$IMPALA_BE_TEST_LOGS_DIR/"
export CTEST_OUTPUT_ON_FAILURE=1
# Only make understands ARGS=, as in Impala 4.
exec "${MAKE_CMD:-make}" test ARGS="${SKIP_BE_TEST_PATTERN:+-E $SKIP_BE_TEST_PATTERN}"
