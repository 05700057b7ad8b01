# Runs at install time: see CMakeLists.txt.
execute_process(COMMAND "${berth}" __manual COMMAND gzip -9n OUTPUT_FILE "${scratch}/berth.1.gz"
                COMMAND_ERROR_IS_FATAL ANY)

cmake_path(ABSOLUTE_PATH BERTH_UNIT_BINDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
cmake_path(ABSOLUTE_PATH BERTH_UNIT_DOCDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/berth-placement.service.in"
               "${scratch}/berth-placement.service" @ONLY)
