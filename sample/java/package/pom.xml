<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>sample</groupId>
    <artifactId>sample-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <!-- The last module. It writes the class path that bin/set-classpath.sh reads. -->
  <artifactId>sample-package</artifactId>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>sample</groupId>
      <artifactId>sample-planner</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <goals><goal>build-classpath</goal></goals>
            <configuration>
              <outputFile>${project.build.directory}/package-classpath.txt</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
