#!/usr/bin/env bash
# ccache runs this, with the compiler and its arguments, for each file that it does not have.
set -euo pipefail

if [[ "${IMPALA_DISTCC_ENV_VERSION-}" != 3 || -z "${DISTCC_HOSTS-}" ]]; then
  echo "Source bin/distcc/distcc_env.sh before building with distcc." >&2
  exit 1
fi
unset CCACHE_PREFIX
if [[ "$IMPALA_DISTCC_LOCAL" == true ]]; then
  exec distcc "$@"
fi
exec "$@"
