# Maven decides what is stale, so this runs in every build.
add_custom_target(java ALL ${CMAKE_SOURCE_DIR}/bin/mvn-quiet.sh -B install -DskipTests)
