#!/usr/bin/env bash
# Stands for Hadoop's hadoop, hdfs and yarn scripts, which its jars do not bring.
set -euo pipefail

case $1 in
  fs) class=fs.FsShell ;;
  dfsadmin) class=hdfs.tools.DFSAdmin ;;
  namenode) class=hdfs.server.namenode.NameNode ;;
  datanode) class=hdfs.server.datanode.DataNode ;;
  kms) class=crypto.key.kms.server.KMSWebServer ;;
  resourcemanager) class=yarn.server.resourcemanager.ResourceManager ;;
  nodemanager) class=yarn.server.nodemanager.NodeManager ;;
esac
logs=${HADOOP_LOG_DIR:-$HADOOP_HOME/logs}
# HDFS insists on the directories of its web pages, which its jar leaves out.
mkdir -p "$logs" "$HADOOP_HOME"/webapps/{hdfs,datanode,static}
export CLASSPATH="$HADOOP_CONF_DIR:$HADOOP_HOME:$HADOOP_HOME/jars/*"
# shellcheck disable=SC2086 # a list of options
exec "$JAVA_HOME/bin/java" "-Dproc_$1" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx256m \
  -Djava.net.preferIPv4Stack=true ${HADOOP_OPTS-} "-Dkms.config.dir=$HADOOP_CONF_DIR" \
  "-Dlog4j.configuration=file:$HADOOP_CONF_DIR/log4j.properties" \
  "-Dkms.log.dir=$logs" "-Dhadoop.log.dir=$logs" "-Dhadoop.log.file=${HADOOP_LOGFILE:-hadoop.log}" \
  "-Dhadoop.root.logger=${HADOOP_ROOT_LOGGER:-INFO,console}" "org.apache.hadoop.$class" "${@:2}"
