<!-- HBase's servers, without Hadoop, which is a component of its own. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sample</groupId>
  <artifactId>hbase</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId><artifactId>hbase-server</artifactId><version>${env.IMPALA_HBASE_VERSION}</version>
      <exclusions>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.glassfish.web</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.glassfish.web</groupId><artifactId>javax.servlet.jsp</artifactId><version>2.3.2</version>
      <exclusions>
        <exclusion><groupId>org.glassfish</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.glassfish</groupId><artifactId>javax.el</artifactId><version>3.0.0</version>
    </dependency>
  </dependencies>
</project>
