#include "openstack/common/text_file.h"

#include <array>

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

}  // namespace berth::openstack
