find_package(GTest REQUIRED)

add_custom_target(unit_tests)
berth_unit_tests(base base)
berth_unit_tests(ledger ledger)
berth_unit_tests(cel cel)
berth_unit_tests(document document)
berth_unit_tests(kube kube_live kube_saving SHARDS 4)
berth_unit_tests(http http)
berth_unit_tests(openstack placement_api nova)

# The program once more, with one rule that it does not ship.
add_executable(berth_with_licences own_rule/licences.cpp ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)
target_link_libraries(berth_with_licences PRIVATE cli)
set_target_properties(berth_with_licences PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The system's own Python, because it is the one that sees the system's packages.
find_program(BERTH_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
find_program(BERTH_PYTHON python3 REQUIRED)
file(GLOB suites CONFIGURE_DEPENDS e2e/test_*.py)
foreach(suite ${suites})
  cmake_path(GET suite STEM name)
  add_test(NAME ${name} COMMAND ${BERTH_PYTHON} -m pytest -q -rs ${suite}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 1200
                       ENVIRONMENT "BERTH=$<TARGET_FILE:berth>")
endforeach()
