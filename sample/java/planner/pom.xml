<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>sample</groupId>
    <artifactId>sample-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>sample-planner</artifactId>

  <dependencies>
    <dependency>
      <groupId>sample</groupId>
      <artifactId>sample-frontend</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>junit</groupId>
      <artifactId>junit</artifactId>
      <version>4.13.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- Like Impala's Calcite planner, it starts every run of Maven by deleting its jar and classes. -->
      <plugin>
        <artifactId>maven-clean-plugin</artifactId>
        <executions>
          <execution>
            <phase>initialize</phase>
            <goals><goal>clean</goal></goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>${env.SAMPLE_JVM_FLAGS}</argLine>
          <reportsDirectory>${env.IMPALA_FE_TEST_LOGS_DIR}</reportsDirectory>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
