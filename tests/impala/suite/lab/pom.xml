<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId>
  <artifactId>lab</artifactId>
  <version>1</version>
  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>11</maven.compiler.release>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <!-- Impala's, from 4.3 on. -->
        <version>3.0.0</version>
        <configuration>
          <runOrder>alphabetical</runOrder>
          <reportsDirectory>${env.IMPALA_FE_TEST_LOGS_DIR}</reportsDirectory>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
