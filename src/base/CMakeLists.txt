find_package(spdlog REQUIRED)

berth_library(base LINKS absl::flat_hash_map absl::flat_hash_set absl::hash absl::time fmt::fmt
                         Threads::Threads)
target_link_libraries(base PRIVATE spdlog::spdlog)
