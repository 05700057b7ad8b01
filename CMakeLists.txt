cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)

# From the bottom of the layout to its top: see docs/architecture.md.
add_subdirectory(src/base)
add_subdirectory(src/ledger)
add_subdirectory(src/document)
add_subdirectory(src/http)
add_subdirectory(src/kube/model)
add_subdirectory(src/kube/cluster)
add_subdirectory(src/kube/rules)
add_subdirectory(src/kube/admission)
add_subdirectory(src/kube/scheduler)
add_subdirectory(src/kube/input)
add_subdirectory(src/kube/analysis)
add_subdirectory(src/kube/report)
add_subdirectory(src/cli)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
