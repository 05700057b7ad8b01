#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::kube {

// A protobuf message that is edited without its schema. The fields that are not touched keep their
// bytes. Only those that hold text or a message can be read or added.
class WireMessage {
 public:
  WireMessage() = default;
  // Throws InputError.
  explicit WireMessage(std::string_view bytes);

  // Empty if there is no such field.
  std::string_view get(std::uint64_t number) const;
  WireMessage& add(std::uint64_t number, std::string_view content);
  WireMessage& set(std::uint64_t number, std::string_view content);
  template <typename Test>
  void erase_if(std::uint64_t number, Test test) {
    std::erase_if(fields_, [&](const Field& field) {
      return field.tag == tag_of(number) && test(std::string_view(field.content));
    });
  }

  std::string bytes() const;

 private:
  struct Field {
    std::uint64_t tag;
    // Without the length, if it has one.
    std::string content;
  };

  static constexpr std::uint64_t kDelimited = 2;
  static std::uint64_t tag_of(std::uint64_t number) { return number << 3 | kDelimited; }

  std::vector<Field> fields_;
};

}  // namespace berth::kube
