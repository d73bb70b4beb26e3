# shellcheck shell=bash
# Source this to put the built frontend on the class path.
export CLASSPATH="$IMPALA_FE_DIR/target/classes:$IMPALA_FE_DIR/target/dependency/*"
