# shellcheck shell=bash
# Written by buildall. Impala's bootstrap_virtualenv.py looks this distribution up in
# bootstrap_toolchain.py's table; this makes it find the platform that the settings name.

buildall_python() {
  if [[ ${2-} != */bootstrap_virtualenv.py ]]; then
    command "$@"
    return
  fi
  command "$1" -c '
import os, runpy, sys
sys.argv.pop(0)
sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
import bootstrap_toolchain as script
for row in script.OS_MAPPING:
    if row.toolchain == os.environ["BUILDALL_PLATFORM"]:
        script.get_platform_release_label = lambda release=None, row=row: row
runpy.run_path(sys.argv[0], run_name="__main__")
' "${@:2}"
}

# Only the bin/impala-* wrappers run it.
if [[ ${0##*/} == impala-* && ${0##*/} != impala-config.sh ]]; then
  python() { buildall_python python "$@"; }
  python3() { buildall_python python3 "$@"; }
fi
