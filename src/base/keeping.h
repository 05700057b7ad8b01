#pragma once

namespace berth::interning {

// While one lasts, each value that any thread interns stays for good. Its references are then not
// counted, and finding it again takes no lock. That is for reading what the process needs to its
// end.
class Keeping {
 public:
  Keeping();
  Keeping(const Keeping&) = delete;
  Keeping& operator=(const Keeping&) = delete;
  ~Keeping();
};

}  // namespace berth::interning
