find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)

berth_library(cel USES ledger)
target_link_libraries(cel PRIVATE PkgConfig::re2)
