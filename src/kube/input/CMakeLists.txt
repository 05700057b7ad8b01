find_package(OpenSSL REQUIRED)

berth_library(kube_input USES kube_cluster LINKS OpenSSL::Crypto absl::strings)

# Each table becomes a string literal, which a source file includes.
foreach(table api_fields.txt more_api_fields.txt custom_kinds.yaml)
  file(READ ${table} text)
  file(CONFIGURE OUTPUT ${table}.inc CONTENT "R\"table(@text@)table\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
endforeach()
target_include_directories(kube_input PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
