#!/usr/bin/env bash
# Packs the UDF header and library of each build type. A tarball stands in for the RPM.
set -euo pipefail
cd "$IMPALA_HOME"

mkdir -p package/build
tarball="package/build/impala-udf-devel-$IMPALA_VERSION.tar.gz"
tar -czf "$tarball" be/src/udf/udf.h be/build/[dr]*/udf/libImpalaUdf.*
echo "Wrote $tarball"
