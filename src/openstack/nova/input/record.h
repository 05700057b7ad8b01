#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "document/value.h"
#include "openstack/nova/properties.h"

namespace berth::nova {

// A mapping that is read the same whether it has Nova's names for keys or the column headings of
// the `openstack` client: "Hypervisor Hostname" is found as `hypervisor_hostname`.
class Record {
 public:
  struct Entry {
    std::string key;
    Value value;
    mutable bool asked_for = false;
  };
  using Names = std::initializer_list<std::string_view>;

  explicit Record(Value mapping);

  // The first of them that is there and not null.
  Value first(Names names) const;
  Value operator[](std::string_view name) const { return first({name}); }
  bool has(std::string_view name) const;
  Value require(std::string_view name) const;

  // The keys that have a value which nobody has asked for.
  std::vector<std::string> unread() const;
  // Throws FieldError for any other key.
  void allow_only(Names names) const;
  [[noreturn]] void fail(std::string_view cause) const { mapping_.fail(cause); }

 private:
  Value mapping_;
  std::vector<Entry> entries_;
};

// People leave the quotes off a name that looks like a number, and clients put them around numbers.
std::string text_of(Value scalar);
std::int64_t count_of(Value number, std::int64_t absent = 0);
double real_of(Value number, double absent);
// A list, or one text with commas.
std::vector<std::string> texts_of(Value list);
// A mapping, or the `a='1', b='2'` of older clients.
Properties properties_of(Value properties);

// Runs a parser that knows nothing of places in a file.
template <typename Parse>
auto at_place(Value value, Parse parse) try {
  return parse();
} catch (const FieldError&) {
  throw;
} catch (const InputError& error) {
  value.fail(error.what());
}

}  // namespace berth::nova
