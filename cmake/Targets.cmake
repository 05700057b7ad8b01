# berth_library(NAME [USES folder-library...] [LINKS system-library...])
#
# The library of the calling folder. Its files may include only its own headers and those of the
# libraries that it USES, directly or not; tests/e2e/test_layout.py holds them to that.
function(berth_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${arg_USES} ${arg_LINKS})
  set_property(GLOBAL APPEND PROPERTY BERTH_LIBRARIES ${name})
endfunction()

# berth_unit_tests(FOLDER library... [SHARDS count]): one GoogleTest program from the files under
# tests/FOLDER. Its shards can run side by side.
function(berth_unit_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SHARDS "")
  if(NOT arg_SHARDS)
    set(arg_SHARDS 1)
  endif()
  string(REPLACE "/" "_" name "${folder}_tests")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Optimising a test takes longer than running it.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${arg_UNPARSED_ARGUMENTS} GTest::gmock GTest::gtest_main)
  add_dependencies(unit_tests ${name})
  math(EXPR last "${arg_SHARDS} - 1")
  foreach(shard RANGE ${last})
    add_test(NAME ${name}_${shard} COMMAND ${name} --gtest_brief=1)
    set_tests_properties(${name}_${shard} PROPERTIES LABELS unit TIMEOUT 600
                         ENVIRONMENT "GTEST_TOTAL_SHARDS=${arg_SHARDS};GTEST_SHARD_INDEX=${shard}")
  endforeach()
endfunction()
