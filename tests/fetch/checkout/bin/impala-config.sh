# shellcheck shell=bash
export IMPALA_TOOLCHAIN=${IMPALA_TOOLCHAIN:-$IMPALA_HOME/toolchain}
export IMPALA_TOOLCHAIN_PACKAGES_HOME=$IMPALA_TOOLCHAIN/packages
export IMPALA_TOOLCHAIN_BUILD_ID=${IMPALA_TOOLCHAIN_BUILD_ID:-1}
# Nothing serves this. Every test turns the origin off.
export IMPALA_TOOLCHAIN_HOST=toolchain.invalid
unset IMPALA_HADOOP_URL
export IMPALA_BE_TEST_LOGS_DIR=$IMPALA_HOME/logs
export SKIP_PYTHON_DOWNLOAD=true
