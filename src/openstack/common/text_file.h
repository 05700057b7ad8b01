#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace berth::openstack {

// Gives the whole text of a file, or of each file in a folder whose name ends in `extension`.
void read_text_files(
    const std::string& path, std::string_view extension,
    const std::function<void(const std::string& name, std::string_view text)>& visit);

// The whole text of one file. Throws InputError for a folder.
std::string read_text_file(const std::string& path);

}  // namespace berth::openstack
