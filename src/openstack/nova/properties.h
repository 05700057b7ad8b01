#pragma once

#include <map>
#include <string>
#include <string_view>

namespace berth::nova {

// Extra specs, an image's properties, an aggregate's metadata, or a device's tags.
using Properties = std::map<std::string, std::string, std::less<>>;

// Empty if the key is not there.
std::string_view value_of(const Properties& properties, std::string_view key);

// Nova takes any word that it does not know for false.
bool means_true(std::string_view word);

// Throws InputError, as in "hw:numa_nodes=0: expected a whole number from 1".
[[noreturn]] void refuse_property(std::string_view key, std::string_view value,
                                  std::string_view expected);

}  // namespace berth::nova
