# shellcheck shell=bash
# Source this, with distcc's hosts in BUILD_FARM, to get `switch_compiler distcc|local`.

if [[ -z "${BUILD_FARM-}" || -z "${IMPALA_HOME-}" ]]; then
  echo "distcc needs BUILD_FARM and IMPALA_HOME." >&2
  return 1
fi
if ! command -v distcc >/dev/null || ! command -v ccache >/dev/null; then
  echo "Install distcc and ccache first." >&2
  return 1
fi

export DISTCC_HOSTS="--randomize $BUILD_FARM"
export IMPALA_DISTCC_ENV_VERSION=3
export CCACHE_PREFIX IMPALA_BUILD_THREADS IMPALA_DISTCC_LOCAL
IMPALA_COMPILER_CONFIG_FILE="$IMPALA_HOME/.impala_compiler_opts_v$IMPALA_DISTCC_ENV_VERSION"

switch_compiler() {
  case "${1-}" in
    distcc)
      IMPALA_DISTCC_LOCAL=true
      IMPALA_BUILD_THREADS="$(distcc -j)"
      CCACHE_PREFIX="$IMPALA_HOME/bin/distcc/distcc.sh"
      ;;
    local)
      IMPALA_DISTCC_LOCAL=false
      IMPALA_BUILD_THREADS="$(nproc)"
      CCACHE_PREFIX=
      ;;
    *)
      echo "Usage: switch_compiler distcc|local" >&2
      return 1
      ;;
  esac
  local name
  for name in CCACHE_PREFIX IMPALA_BUILD_THREADS IMPALA_DISTCC_LOCAL; do
    echo "$name=${!name}"
  done >"$IMPALA_COMPILER_CONFIG_FILE"
}

if [[ -f "$IMPALA_COMPILER_CONFIG_FILE" ]]; then
  # shellcheck source=/dev/null
  . "$IMPALA_COMPILER_CONFIG_FILE"
else
  switch_compiler distcc
fi
