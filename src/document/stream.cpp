#include "document/stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "document/files.h"
#include "document/mishaps.h"

namespace berth {
namespace {

// Pieces joined into one JSON array, since one long parse is quicker than many short ones.
class Batch {
 public:
  void add(PieceKind kind, std::string_view json, std::size_t line, bool verbatim) {
    text_ += text_.empty() ? '[' : ',';
    entries_.push_back({kind, verbatim, line, text_.size(), json.size()});
    text_ += json;
  }

  bool is_full() const { return text_.size() >= std::size_t{1} << 17; }

  void parse() {
    if (entries_.empty()) return;
    try {
      parsed_ = parser_.parse(text_ += ']');
    } catch (const SyntaxError&) {
      parsed_ = {};  // drain() will find the piece at fault.
    }
  }

  void drain(const PieceVisitor& visit) {
    if (parsed_ && parsed_.size() == entries_.size()) {
      auto entry = entries_.begin();
      for (const Value value : parsed_.items()) {
        visit({entry->kind, value.as_root(), entry->line, text_of(*entry)});
        ++entry;
      }
    } else {
      for (const Entry& entry : entries_) {
        visit({entry.kind, parse_alone(entry), entry.line, text_of(entry)});
      }
    }
    text_.clear();
    entries_.clear();
  }

 private:
  struct Entry {
    PieceKind kind;
    bool verbatim;
    std::size_t line;
    std::size_t offset;
    std::size_t length;
  };

  std::string_view text_of(const Entry& entry) const {
    return std::string_view(text_).substr(entry.offset, entry.length);
  }

  Value parse_alone(const Entry& entry) {
    const std::string_view json = text_of(entry);
    try {
      return parser_.parse(json);
    } catch (const SyntaxError& error) {
      const std::string_view before = json.substr(0, entry.verbatim ? error.offset : 0);
      throw LineError(entry.line + std::ranges::count(before, '\n'), error.what());
    }
  }

  std::string text_;
  std::vector<Entry> entries_;
  JsonParser parser_;
  Value parsed_;
};

// A ring of batches between the thread that cuts and parses and the one that visits.
class Pipeline final : public PieceSink {
 public:
  explicit Pipeline(TextKeys keys = nullptr) : text_keys_(keys) {}

  TextKeys text_keys() const override { return text_keys_; }

  void run(Source& text, bool split_lists, const PieceVisitor& visit) {
    const std::jthread reader([&] { produce(text, split_lists); });
    try {
      while (Batch* batch = next_full()) {
        batch->drain(visit);
        update([&] { ++drained_; });
      }
    } catch (...) {
      update([&] { abandoned_ = true; });
      throw;
    }
    if (failure_) std::rethrow_exception(failure_);
  }

  void add(PieceKind kind, std::string_view json, std::size_t line, bool verbatim) override {
    filling().add(kind, json, line, verbatim);
    if (!filling().is_full()) return;
    filling().parse();
    update([&] { ++filled_; });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return abandoned_ || filled_ - drained_ < ring_.size(); });
    if (abandoned_) throw Abandoned{};
  }

 private:
  struct Abandoned {};

  Batch& filling() { return ring_[filled_ % ring_.size()]; }

  template <typename Change>
  void update(Change change) {
    {
      const std::lock_guard lock(mutex_);
      change();
    }
    changed_.notify_all();
  }

  void produce(Source& text, bool split_lists) {
    try {
      cut_documents(text, split_lists, *this);
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      failure_ = std::current_exception();
    }
    filling().parse();
    update([&] {
      ++filled_;
      finished_ = true;
    });
  }

  Batch* next_full() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return finished_ || drained_ < filled_; });
    return drained_ < filled_ ? &ring_[drained_ % ring_.size()] : nullptr;
  }

  const TextKeys text_keys_;
  std::array<Batch, 4> ring_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t filled_ = 0;
  std::size_t drained_ = 0;
  bool finished_ = false;
  bool abandoned_ = false;
  std::exception_ptr failure_;
};

}  // namespace

void read_items(Source& text, const PieceVisitor& visit) { Pipeline().run(text, true, visit); }

void read_documents(Source& text, const PieceVisitor& visit) { Pipeline().run(text, false, visit); }

void read_file(const std::string& path, const std::function<void(Value)>& visit,
               TextKeys text_keys) {
  for_each_file(
      path, [](std::string_view) { return true; },
      [&](const InputFile& file) {
        HeadKeeper text(file.text);
        try {
          Pipeline(text_keys).run(text, false, [&](const Piece& piece) { visit(piece.value); });
        } catch (const InputError& error) {
          const std::optional<std::string> mishap = saving_mishap(text.head());
          throw InputError(
              fmt::format("{}: {}{}", file.name, error.what(), mishap ? " (" + *mishap + ")" : ""));
        }
      });
}

}  // namespace berth
