<!-- HiveServer2, without what it does not load or Maven Central does not have. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sample</groupId>
  <artifactId>hiveserver2</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-service</artifactId><version>${env.IMPALA_HIVE_VERSION}</version>
      <exclusions>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hbase</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hbase.thirdparty</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hive.hcatalog</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.glassfish</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.opensaml</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.pac4j</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.pentaho</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
