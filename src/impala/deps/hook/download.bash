# shellcheck shell=bash
# Written by buildall. In the scripts that download a file past every mirror, wget and curl ask
# buildall for that file. Any other call goes to the real program.

declare -A buildall_sources
buildall_get=()
buildall_scripts=

buildall_download() {
  local program=$1 word previous='' url='' file='' dir=.
  shift
  for word; do
    case $program:$previous in
      wget:-O | curl:-o) file=$word ;;
      wget:-P) dir=$word ;;
    esac
    if [[ $word == https://* && -n ${buildall_sources[$word]+known} ]]; then url=$word; fi
    previous=$word
  done
  if [[ -z $url || $file == - ]]; then
    command "$program" "$@"
    return
  fi
  # In a variable, because an address may hold a login.
  BUILDALL_SOURCES=${buildall_sources[$url]} "${buildall_get[@]}" "$url" "${file:-$dir/${url##*/}}"
}

# shellcheck disable=SC2317  # The script calls them.
buildall_intercept() {
  if [[ " $buildall_scripts " == *" ${0##*/} "* ]]; then
    wget() { buildall_download wget "$@"; }
    curl() { buildall_download curl "$@"; }
  fi
}
