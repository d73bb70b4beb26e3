<!-- The programs that Kudu publishes for tests. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sample</groupId>
  <artifactId>kudu</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.kudu</groupId><artifactId>kudu-binary</artifactId><version>${env.IMPALA_KUDU_VERSION}</version>
      <classifier>linux-x86_64</classifier>
    </dependency>
  </dependencies>
</project>
