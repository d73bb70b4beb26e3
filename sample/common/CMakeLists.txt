# Generated code: one header by a pinned Python package, one by a tool from the toolchain.
file(MAKE_DIRECTORY ${GENERATED_DIR})

add_custom_command(
  OUTPUT ${GENERATED_DIR}/metastore-fields.h
  COMMAND ${CMAKE_SOURCE_DIR}/bin/impala-python3 render.py metastore-fields.h.mustache
          metastore-fields.json ${GENERATED_DIR}/metastore-fields.h
  DEPENDS render.py metastore-fields.h.mustache metastore-fields.json)

add_custom_command(
  OUTPUT ${GENERATED_DIR}/index-page.h
  COMMAND ${EMBEDTEXT_HOME}/bin/embedtext INDEX_PAGE index.txt ${GENERATED_DIR}/index-page.h
  DEPENDS index.txt)

add_custom_target(gen-deps DEPENDS ${GENERATED_DIR}/metastore-fields.h ${GENERATED_DIR}/index-page.h)

add_subdirectory(thrift)
add_dependencies(gen-deps thrift-deps)

# Generated Java, which is all the source of one Maven module.
set(MESSAGES ${CMAKE_SOURCE_DIR}/java/messages/generated-sources/sample/Messages.java)
add_custom_command(
  OUTPUT ${MESSAGES}
  COMMAND ./gen-messages.sh messages.txt ${MESSAGES}
  DEPENDS gen-messages.sh messages.txt)
add_custom_target(java-messages DEPENDS ${MESSAGES})
