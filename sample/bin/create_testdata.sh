#!/usr/bin/env bash
# Generates the files of the test tables in testdata/target.
set -euo pipefail
cd "$IMPALA_HOME/testdata"

rm -rf target
mkdir -p target/functional.db/{birds,squares}
cp datasets/functional/birds.csv target/functional.db/birds
for n in {1..1000}; do echo "$n,$((n * n))"; done >target/functional.db/squares/squares.csv
