# shellcheck shell=bash
# Sources a checkout's configuration as buildall.sh does, then prints the environment, an empty
# entry, and every shell variable, each ended by NUL. $1 is "always" or "saved" to set up distcc.
# shellcheck disable=SC1090,SC1091
buildall_distcc=${1-}
set --
{
  . "$IMPALA_HOME/bin/impala-config.sh" || exit 1
  if [[ ${IMPALA_KERBERIZE-} == true ]]; then
    . "$MINIKDC_ENV" || exit 1
  fi
  if [[ -n $buildall_distcc ]]; then
    . "$IMPALA_HOME/bin/distcc/distcc_env.sh" || exit 1
    # Switching again counts the slots of today's hosts. A saved `switch_compiler local` stands.
    if [[ $buildall_distcc == always || -n ${CCACHE_PREFIX-} ]]; then
      IMPALA_COMPILER_CONFIG_FILE=$(mktemp) # so that the user's saved choice is not overwritten
      switch_compiler distcc || exit 1
      rm -f "$IMPALA_COMPILER_CONFIG_FILE"
    fi
  fi
} >&2
env -0
printf '\0'
for buildall_name in $(compgen -v); do
  printf '%s=%s\0' "$buildall_name" "${!buildall_name-}"
done
