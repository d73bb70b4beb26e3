#!/usr/bin/env bash
# Fails if a pom names another version of the sample than the parent's.
set -euo pipefail
cd "$IMPALA_HOME"
version=$(grep -m1 -o '<version>.*</version>' java/pom.xml)
for pom in fe/pom.xml java/*/pom.xml; do
  if ! grep -qF "$version" "$pom"; then
    echo "ERROR: $pom does not have $version" >&2
    exit 1
  fi
done
