# The release's program: berth's libraries as they are built and tested, linked statically.

set(built ${CMAKE_CURRENT_BINARY_DIR}/libraries)
set(built_libraries curl/libcurl.a fmtlib/libfmt.a prometheus-cpp/libprometheus-cpp-core.a
                    simdjson/libsimdjson.a spdlog/libspdlog.a mimalloc/libmimalloc.a)
list(TRANSFORM built_libraries PREPEND ${built}/)
add_custom_command(
  OUTPUT ${built_libraries}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-libraries ${built}
  DEPENDS build-libraries
  COMMENT "Building static libraries from Debian's sources"
  USES_TERMINAL)
add_custom_target(static_libraries DEPENDS ${built_libraries})
list(POP_BACK built_libraries mimalloc)

# As files, because a target would bring the shared libraries that it links.
get_property(own GLOBAL PROPERTY BERTH_LIBRARIES)
list(TRANSFORM own REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE own_files)
file(GLOB abseil /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libabsl_*.a)
set(others archive bz2 crypto icuuc lzma nettle nghttp2 rabbitmq re2 soci_core soci_sqlite3 sqlite3
           ssl uuid yaml z zstd)

add_executable(standalone EXCLUDE_FROM_ALL main.cpp drivers.cpp)
add_dependencies(standalone static_libraries ${own})
target_include_directories(standalone PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(standalone PROPERTIES OUTPUT_NAME berth LINK_DEPENDS "${own_files}")
# mimalloc comes first and whole, so that the C library's malloc is never taken.
target_link_libraries(standalone PRIVATE -Wl,--whole-archive ${mimalloc} -Wl,--no-whole-archive
                      -Wl,--start-group ${own_files} ${built_libraries} ${abseil} ${others}
                      -Wl,--end-group)
target_link_options(standalone PRIVATE -static-pie -s -Wl,--gc-sections,-z,relro,-z,now
  # packaging/release.py reads from it what was linked in.
  -Wl,-Map=${CMAKE_CURRENT_BINARY_DIR}/berth.map
  -Wl,--wrap=X509_get_default_cert_file,--wrap=X509_get_default_cert_dir)
