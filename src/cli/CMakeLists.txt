find_package(CLI11 REQUIRED)

berth_library(cli USES kube_input kube_report placement_api nova LINKS CLI11::CLI11)
# Parsing a command line takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(commands.cpp PROPERTIES
                            COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE cli)
set_target_properties(berth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
