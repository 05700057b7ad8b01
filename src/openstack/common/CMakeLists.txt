find_package(PkgConfig REQUIRED)
pkg_check_modules(uuid REQUIRED IMPORTED_TARGET GLOBAL uuid)

berth_library(openstack_common USES document http LINKS PkgConfig::uuid absl::strings)
