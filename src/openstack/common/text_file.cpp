#include "openstack/common/text_file.h"

#include <array>
#include <filesystem>

#include "base/error.h"
#include "document/files.h"

namespace berth::openstack {

void read_text_files(const std::string& path, std::string_view extension,
                     const std::function<void(const std::string&, std::string_view)>& visit) {
  const auto wanted = [&](std::string_view name) { return name.ends_with(extension); };
  for_each_file(path, wanted, [&](const InputFile& file) {
    std::string text;
    std::array<char, 1 << 14> buffer{};
    while (const std::size_t size = file.text.read(buffer)) text.append(buffer.data(), size);
    visit(file.name, text);
  });
}

std::string read_text_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw InputError(path + ": it is a folder");
  std::string whole;
  read_text_files(path, "", [&](const std::string&, std::string_view text) { whole += text; });
  return whole;
}

}  // namespace berth::openstack
