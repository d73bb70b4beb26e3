# shellcheck shell=bash
# The sample's environment, under the names that Impala uses. Source it.

# A shell that has another checkout's settings must not lead the scripts there.
if [[ ! "${IMPALA_HOME-}/bin/impala-config.sh" -ef "${BASH_SOURCE[0]}" ]]; then
  IMPALA_HOME="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
fi
export IMPALA_HOME
export IMPALA_VERSION=0.1.0-SAMPLE

# A reserved name that never resolves: the archives come from a mirror or not at all.
export IMPALA_TOOLCHAIN_HOST="${IMPALA_TOOLCHAIN_HOST:-toolchain.sample.invalid}"
export IMPALA_TOOLCHAIN="${IMPALA_TOOLCHAIN-$IMPALA_HOME/toolchain}"
# Checksums are recorded by URL, so these change whenever an archive's content does.
export IMPALA_TOOLCHAIN_BUILD_ID_X86_64=1-sample
export IMPALA_TOOLCHAIN_BUILD_ID_AARCH64=1-sample
export CDP_BUILD_NUMBER=1

export IMPALA_GCC_VERSION=system
export IMPALA_EMBEDTEXT_VERSION=1.0
export IMPALA_TINYCRC_VERSION=1.0
export IMPALA_HADOOP_VERSION=3.3.6
export IMPALA_HIVE_VERSION=4.0.1
export IMPALA_ZOOKEEPER_VERSION=3.8.4
export IMPALA_HBASE_VERSION=2.5.10-hadoop3
export IMPALA_HIVESERVER2_VERSION="$IMPALA_HIVE_VERSION"
export IMPALA_KUDU_VERSION=1.17.1
export IMPALA_POSTGRES_JDBC_DRIVER_VERSION=42.7.4
export IMPALA_KERBERIZE=false

if [[ -f "$IMPALA_HOME/bin/impala-config-local.sh" ]]; then
  # shellcheck source=/dev/null
  . "$IMPALA_HOME/bin/impala-config-local.sh"
fi

export IMPALA_TOOLCHAIN_PACKAGES_HOME="$IMPALA_TOOLCHAIN/toolchain-packages-gcc$IMPALA_GCC_VERSION"
export CDP_COMPONENTS_HOME="$IMPALA_TOOLCHAIN/cdp_components-$CDP_BUILD_NUMBER"
export HADOOP_HOME="$CDP_COMPONENTS_HOME/hadoop-$IMPALA_HADOOP_VERSION"
export HIVE_HOME="$CDP_COMPONENTS_HOME/apache-hive-$IMPALA_HIVE_VERSION-bin"
export ZOOKEEPER_HOME="$CDP_COMPONENTS_HOME/zookeeper-$IMPALA_ZOOKEEPER_VERSION"
# HBase, HiveServer2 and Kudu run only when this is true.
export SAMPLE_EXTRAS="${SAMPLE_EXTRAS-false}"
export HBASE_HOME="$CDP_COMPONENTS_HOME/hbase-$IMPALA_HBASE_VERSION"
export HIVESERVER2_HOME="$CDP_COMPONENTS_HOME/hiveserver2-$IMPALA_HIVESERVER2_VERSION"
export IMPALA_KUDU_HOME="$CDP_COMPONENTS_HOME/kudu-$IMPALA_KUDU_VERSION"

export SKIP_TOOLCHAIN_BOOTSTRAP="${SKIP_TOOLCHAIN_BOOTSTRAP-false}"
export SKIP_PYTHON_DOWNLOAD="${SKIP_PYTHON_DOWNLOAD-false}"
export DOWNLOAD_CDH_COMPONENTS="${DOWNLOAD_CDH_COMPONENTS-true}"
export DOWNLOAD_APACHE_COMPONENTS=false
export IMPALA_MAKE_CMD="${IMPALA_MAKE_CMD:-make}"
export IMPALA_MAKE_FLAGS="${IMPALA_MAKE_FLAGS-}"
export IMPALA_MAVEN_OPTIONS="${IMPALA_MAVEN_OPTIONS-}"
export IMPALA_BUILD_THREADS="${IMPALA_BUILD_THREADS:-$(nproc)}"
export IMPALA_LINK_THREADS="${IMPALA_LINK_THREADS:-4}"
export IMPALA_MINIMAL_DEBUG_INFO="${IMPALA_MINIMAL_DEBUG_INFO-false}"
export IMPALA_SPLIT_DEBUG_INFO="${IMPALA_SPLIT_DEBUG_INFO-false}"
export USER="${USER:-$(id -un)}"

# The first JDK from 11 to 21: Hadoop 3.3 does not run on the newest.
_find_jdk() {
  local jdk
  for jdk in "${JAVA_HOME-}" /usr/lib/jvm/java-{17,21,11}-openjdk* "$(realpath -m "$(command -v javac || true)/../..")"; do
    if [[ -x "$jdk/bin/javac" ]] && grep -Eqs '^JAVA_VERSION="(1[1-9]|2[01])\b' "$jdk/release"; then
      JAVA_HOME="$jdk"
      return 0
    fi
  done
  return 1
}
if ! _find_jdk; then
  echo "The sample needs a JDK from 11 to 21: install one, or name one in JAVA_HOME." >&2
  return 1
fi
export JAVA_HOME
export JAVA="$JAVA_HOME/bin/java"
# Every JVM here is short-lived or idle, so start-up time is all that counts.
export SAMPLE_JVM_FLAGS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
export MAVEN_OPTS="${MAVEN_OPTS-$SAMPLE_JVM_FLAGS}"

# Each sample has a block of 50 ports, so that several can run on one machine.
export SAMPLE_PORT_BASE="${SAMPLE_PORT_BASE:-12000}"
export PGPORT=$((SAMPLE_PORT_BASE))
export SAMPLE_NAMENODE_PORT=$((SAMPLE_PORT_BASE + 1))
export SAMPLE_NAMENODE_WEB_PORT=$((SAMPLE_PORT_BASE + 2))
export SAMPLE_DATANODE_PORT=$((SAMPLE_PORT_BASE + 3))
export SAMPLE_DATANODE_WEB_PORT=$((SAMPLE_PORT_BASE + 4))
export SAMPLE_DATANODE_IPC_PORT=$((SAMPLE_PORT_BASE + 5))
export SAMPLE_ZOOKEEPER_PORT=$((SAMPLE_PORT_BASE + 6))
export SAMPLE_METASTORE_PORT=$((SAMPLE_PORT_BASE + 7))
export SAMPLE_HIVESERVER2_PORT=$((SAMPLE_PORT_BASE + 8))
export SAMPLE_STATESTORE_PORT=$((SAMPLE_PORT_BASE + 10))
export SAMPLE_STATESTORE_WEB_PORT=$((SAMPLE_PORT_BASE + 11))
export SAMPLE_CATALOG_PORT=$((SAMPLE_PORT_BASE + 12))
export SAMPLE_CATALOG_WEB_PORT=$((SAMPLE_PORT_BASE + 13))
# The impalad numbered i, from 0 to 9, adds i to these two.
export SAMPLE_IMPALAD_PORT=$((SAMPLE_PORT_BASE + 20))
export SAMPLE_IMPALAD_WEB_PORT=$((SAMPLE_PORT_BASE + 30))
export KUDU_MASTER_PORT=$((SAMPLE_PORT_BASE + 40))
export KUDU_MASTER_WEBUI_PORT=$((SAMPLE_PORT_BASE + 41))
export SAMPLE_KUDU_TSERVER_PORT=$((SAMPLE_PORT_BASE + 42))
export SAMPLE_KUDU_TSERVER_WEB_PORT=$((SAMPLE_PORT_BASE + 43))
export SAMPLE_HBASE_PORT=$((SAMPLE_PORT_BASE + 44))
export SAMPLE_HBASE_WEB_PORT=$((SAMPLE_PORT_BASE + 45))
export SAMPLE_REGIONSERVER_PORT=$((SAMPLE_PORT_BASE + 46))
export KUDU_MASTER_HOSTS=127.0.0.1
# Not in the checkout, because the path of a socket is limited to 107 bytes.
export PGHOST="/tmp/impala-sample-$UID-$PGPORT"

export TARGET_FILESYSTEM="${TARGET_FILESYSTEM-hdfs}"
export ERASURE_CODING=false
export FILESYSTEM_PREFIX=
export WAREHOUSE_LOCATION_PREFIX=
export INTERNAL_LISTEN_HOST=localhost
export DEFAULT_FS="hdfs://$INTERNAL_LISTEN_HOST:$SAMPLE_NAMENODE_PORT"
_database="HMS${IMPALA_HOME//[^A-Za-z0-9]/_}"
export METASTORE_DB="${METASTORE_DB-${_database:0:59}_cdp}"
unset _database

export IMPALA_FE_DIR="$IMPALA_HOME/fe"
export IMPALA_BE_DIR="$IMPALA_HOME/be"
export IMPALA_DATASET_DIR="$IMPALA_HOME/testdata/datasets"
export CLUSTER_DIR="$IMPALA_HOME/testdata/cluster"
export IMPALA_CLUSTER_NODES_DIR="$CLUSTER_DIR/cdh7"
export HADOOP_CONF_DIR="$IMPALA_FE_DIR/src/test/resources"
export HIVE_CONF_DIR="$HADOOP_CONF_DIR"
export HBASE_CONF_DIR="$HADOOP_CONF_DIR"
export POSTGRES_JDBC_DRIVER="$IMPALA_FE_DIR/target/dependency/postgresql-$IMPALA_POSTGRES_JDBC_DRIVER_VERSION.jar"

export IMPALA_LOGS_DIR="$IMPALA_HOME/logs"
export IMPALA_CLUSTER_LOGS_DIR="$IMPALA_LOGS_DIR/cluster"
export IMPALA_DATA_LOADING_LOGS_DIR="$IMPALA_LOGS_DIR/data_loading"
export IMPALA_BE_TEST_LOGS_DIR="$IMPALA_LOGS_DIR/be_tests"
export IMPALA_FE_TEST_LOGS_DIR="$IMPALA_LOGS_DIR/fe_tests"
export IMPALA_EE_TEST_LOGS_DIR="$IMPALA_LOGS_DIR/ee_tests"
export IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR="$IMPALA_LOGS_DIR/custom_cluster_tests"
export IMPALA_MVN_LOGS_DIR="$IMPALA_LOGS_DIR/mvn"
export IMPALA_ALL_LOGS_DIRS="$IMPALA_CLUSTER_LOGS_DIR $IMPALA_DATA_LOADING_LOGS_DIR
  $IMPALA_BE_TEST_LOGS_DIR $IMPALA_FE_TEST_LOGS_DIR $IMPALA_EE_TEST_LOGS_DIR
  $IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR $IMPALA_MVN_LOGS_DIR"

if [[ ":$PATH:" != *":$IMPALA_HOME/bin:"* ]]; then
  export PATH="$IMPALA_HOME/bin:$PATH"
fi
export IMPALA_CONFIG_SOURCED=1
