find_package(CLI11 REQUIRED)
find_library(MIMALLOC mimalloc REQUIRED)

berth_library(cli USES console kube_live kube_saving placement_api nova_live
              LINKS CLI11::CLI11 ${MIMALLOC})
# CLI11 is slow to compile. It must be optimised all the same: the linker may take this file's copy
# of a standard template for the whole program.
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(commands.cpp PROPERTIES
                            COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE cli)
set_target_properties(berth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
