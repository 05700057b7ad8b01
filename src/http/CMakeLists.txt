find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

berth_library(http USES base LINKS Boost::headers CURL::libcurl OpenSSL::SSL ${PROMETHEUS_CORE})
