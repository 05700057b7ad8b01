# SOCI loads the driver of a database when one is opened, so other commands do not pay for it.
find_library(SOCI_CORE soci_core REQUIRED)
# SOCI's driver for MariaDB cannot check a server's name.
find_package(PkgConfig REQUIRED)
pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET GLOBAL libmariadb)

berth_library(placement_store USES placement_cloud LINKS ${SOCI_CORE} PkgConfig::mariadb)
# The release's program has its own drivers.cpp, and the linker must be able to leave these out.
set_source_files_properties(drivers.cpp mariadb_driver.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
