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

  void parse_and_prepare(const Preparer& prepare) {
    parse();
    if (!prepare || !is_sound_) return;
    for (Entry& entry : entries_) {
      if (entry.kind == PieceKind::kItem || entry.kind == PieceKind::kDocument) {
        entry.prepared = prepare(entry.value);
      }
    }
  }

  void drain(const PieceVisitor& visit) {
    if (!is_parsed_) parse();
    for (Entry& entry : entries_) {
      visit({entry.kind, is_sound_ ? entry.value : parse_alone(entry), entry.line, text_of(entry),
             &entry.prepared});
    }
    text_.clear();
    entries_.clear();
    is_parsed_ = false;
  }

 private:
  struct Entry {
    PieceKind kind;
    bool verbatim;
    std::size_t line;
    std::size_t offset;
    std::size_t length;
    Value value;
    std::any prepared;
  };

  void parse() {
    is_parsed_ = true;
    is_sound_ = false;
    Value all;
    try {
      if (!entries_.empty()) all = parser_.parse(text_ += ']');
    } catch (const SyntaxError&) {
      return;  // drain() will find the piece at fault.
    }
    is_sound_ = all.size() == entries_.size();
    if (!is_sound_) return;
    auto entry = entries_.begin();
    for (const Value value : all.items()) (entry++)->value = value.as_root();
  }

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
  bool is_parsed_ = false;
  bool is_sound_ = false;
};

// A ring of batches between the thread that cuts and the one that visits. While the visitor has
// enough in hand, the other parses and prepares its batches too, so that both stay busy.
class Pipeline final : public PieceSink {
 public:
  explicit Pipeline(TextKeys keys = nullptr, Preparer prepare = {})
      : text_keys_(keys), prepare_(std::move(prepare)) {}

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
    if (is_far_ahead_) filling().parse_and_prepare(prepare_);
    update([&] { ++filled_; });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return abandoned_ || filled_ - drained_ < ring_.size(); });
    if (abandoned_) throw Abandoned{};
    is_far_ahead_ = filled_ - drained_ > ring_.size() / 2;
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
  const Preparer prepare_;
  bool is_far_ahead_ = false;
  std::array<Batch, 8> ring_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t filled_ = 0;
  std::size_t drained_ = 0;
  bool finished_ = false;
  bool abandoned_ = false;
  std::exception_ptr failure_;
};

}  // namespace

void read_items(Source& text, const PieceVisitor& visit, const Preparer& prepare) {
  Pipeline(nullptr, prepare).run(text, true, visit);
}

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
