# The interpreter itself: pyenv's wrapper rewrites all of its shims whenever it sees pip run.
execute_process(COMMAND python3 -c "import sys; print(sys.executable, end='')" OUTPUT_VARIABLE PYTHON)

# As in Impala, the build itself runs pip, on requirements that are not pinned.
add_custom_command(
  OUTPUT ${CMAKE_CURRENT_SOURCE_DIR}/build/installed
  COMMAND ${PYTHON} -m pip install --quiet --disable-pip-version-check --no-compile --upgrade
          --target build/packages -r requirements.txt
  COMMAND ${CMAKE_COMMAND} -E touch build/installed
  DEPENDS requirements.txt)
add_custom_target(impala_shell_pypi ALL DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/build/installed)

add_custom_target(shell_tarball
  COMMAND ${CMAKE_COMMAND} -E make_directory build
  COMMAND ${CMAKE_COMMAND} -E tar czf build/impala-shell.tar.gz impala_shell.py impala_thrift_gen requirements.txt)
add_dependencies(shell_tarball gen-deps)
