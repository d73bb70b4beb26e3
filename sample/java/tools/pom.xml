<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>sample</groupId>
    <artifactId>sample-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>sample-tools</artifactId>

  <dependencies>
    <dependency>
      <groupId>sample</groupId>
      <artifactId>sample-frontend</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>sample</groupId>
      <artifactId>sample-messages</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
