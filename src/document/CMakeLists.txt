find_package(ICU REQUIRED COMPONENTS uc)
find_package(LibArchive REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)

berth_library(document USES base
              LINKS ICU::uc LibArchive::LibArchive PkgConfig::yaml nlohmann_json::nlohmann_json
                    simdjson::simdjson ZLIB::ZLIB)
