#!/usr/bin/env bash
# The sample's SQL shell, with the packages that the build installed for it.
PYTHONPATH="$IMPALA_HOME/shell/build/packages" exec python3 "$IMPALA_HOME/shell/impala_shell.py" "$@"
