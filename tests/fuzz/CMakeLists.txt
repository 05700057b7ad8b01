# Built only by the `fuzz` preset: see scripts/fuzz.
function(berth_fuzz_target name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

berth_fuzz_target(quantity kube_model)
berth_fuzz_target(selector kube_model)
berth_fuzz_target(cel cel)
berth_fuzz_target(documents document)
berth_fuzz_target(manifest kube_input)
berth_fuzz_target(placement placement_api)
berth_fuzz_target(json_filter nova)
