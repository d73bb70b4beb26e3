# Both run in every build.
add_custom_target(validate_java_pom_versions ALL ${CMAKE_SOURCE_DIR}/bin/validate-java-pom-versions.sh)
add_custom_target(java ALL ${CMAKE_SOURCE_DIR}/bin/mvn-quiet.sh -B dependency:tree install -DskipTests)
add_dependencies(java gen-deps java-messages validate_java_pom_versions)
