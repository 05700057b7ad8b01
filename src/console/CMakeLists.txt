find_package(OpenSSL REQUIRED)

berth_library(console USES http kube_client kube_input kube_report LINKS OpenSSL::Crypto)

file(GLOB page CONFIGURE_DEPENDS page/*.css page/*.html page/*.js page/*.svg)
add_custom_command(
  OUTPUT assets.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${page}" -DOUTPUT=assets.cpp -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${page} embed.cmake
  VERBATIM)
target_sources(console PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
