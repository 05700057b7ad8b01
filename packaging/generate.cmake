# Runs at install time: see CMakeLists.txt.
execute_process(COMMAND "${berth}" __manual COMMAND gzip -9n OUTPUT_FILE "${scratch}/berth.1.gz"
                COMMAND_ERROR_IS_FATAL ANY)

cmake_path(ABSOLUTE_PATH BERTH_UNIT_BINDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
cmake_path(ABSOLUTE_PATH BERTH_UNIT_DOCDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
foreach(unit berth-placement.service berth-nova-scheduler.service)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/${unit}.in" "${scratch}/${unit}" @ONLY)
endforeach()
