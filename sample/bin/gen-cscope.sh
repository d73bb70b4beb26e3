#!/usr/bin/env bash
# Lists the sources for cscope.
set -euo pipefail
cd "$IMPALA_HOME"
git ls-files --cached --others --exclude-standard '*.cc' '*.h' '*.java' >cscope.files
