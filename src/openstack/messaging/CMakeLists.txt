find_package(PkgConfig REQUIRED)
pkg_check_modules(rabbitmq REQUIRED IMPORTED_TARGET GLOBAL librabbitmq)

berth_library(messaging USES openstack_common LINKS PkgConfig::rabbitmq)
