# shellcheck shell=bash
# Source this to put the built jars on the class path.
_list="$IMPALA_HOME/java/package/target/package-classpath.txt"
if [[ ! -s "$_list" ]]; then
  echo "$_list is missing: build the Java modules first." >&2
  return 1
fi
CLASSPATH="$(<"$_list")"
export CLASSPATH
unset _list
