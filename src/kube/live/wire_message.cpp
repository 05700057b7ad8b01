#include "kube/live/wire_message.h"

#include <algorithm>

#include "base/error.h"

namespace berth::kube {
namespace {

constexpr std::uint64_t kWireTypeBits = 7;

[[noreturn]] void reject_wire_bytes() { throw InputError("the answer is not valid protobuf"); }

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) reject_wire_bytes();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take_bytes(bytes, 1).front());
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  reject_wire_bytes();
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes += static_cast<char>(number);
}

}  // namespace

WireMessage::WireMessage(std::string_view bytes) {
  constexpr std::uint64_t kVarint = 0;
  constexpr std::uint64_t kFixed64 = 1;
  constexpr std::uint64_t kFixed32 = 5;
  while (!bytes.empty()) {
    Field& field = fields_.emplace_back(Field{take_varint(bytes)});
    const std::uint64_t type = field.tag & kWireTypeBits;
    if (type == kVarint) {
      field.content = varint(take_varint(bytes));
    } else if (type == kDelimited) {
      field.content = take_bytes(bytes, take_varint(bytes));
    } else if (type == kFixed64 || type == kFixed32) {
      field.content = take_bytes(bytes, type == kFixed64 ? 8 : 4);
    } else {
      reject_wire_bytes();
    }
  }
}

std::string_view WireMessage::get(std::uint64_t number) const {
  const auto found = std::ranges::find(fields_, tag_of(number), &Field::tag);
  return found != fields_.end() ? found->content : std::string_view();
}

WireMessage& WireMessage::add(std::uint64_t number, std::string_view content) {
  fields_.push_back({tag_of(number), std::string(content)});
  return *this;
}

WireMessage& WireMessage::set(std::uint64_t number, std::string_view content) {
  erase_if(number, [](std::string_view) { return true; });
  return add(number, content);
}

std::string WireMessage::bytes() const {
  std::string all;
  for (const auto& [tag, content] : fields_) {
    all += varint(tag);
    if ((tag & kWireTypeBits) == kDelimited) all += varint(content.size());
    all += content;
  }
  return all;
}

}  // namespace berth::kube
