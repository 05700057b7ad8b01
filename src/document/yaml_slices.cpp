// `kubectl get -o yaml` writes a head that ends in `items:`, and then each item with its dash in
// the first column. The head and any run of whole items are a document again, so runs can be cut
// side by side. The first run that does not stand alone, and all after it, go through one parser.

#include <algorithm>
#include <cstring>
#include <deque>
#include <future>
#include <thread>
#include <vector>

#include "document/cutting.h"

namespace berth {
namespace {

constexpr std::string_view kNextItem = "\n- ";

// What the head and one run of items come to. Lines count from 0.
class CutSlice final : public PieceSink {
 public:
  struct Cut {
    PieceKind kind;
    std::string json;
    std::size_t line;
  };

  explicit CutSlice(std::string_view document) {
    // After a marker, the same text would mean something else.
    for (const std::string_view marker : {"\n---", "\n..."}) {
      if (memmem(document.data(), document.size(), marker.data(), marker.size()) != nullptr) return;
    }
    StringSource text(document);
    try {
      summary_ = cut_yaml(text, {.line = 0}, /*split_lists=*/true, *this);
    } catch (const InputError&) {
      pieces_.clear();
    }
  }

  void add(PieceKind kind, std::string_view json, std::size_t line, bool /*verbatim*/) override {
    pieces_.push_back({kind, std::string(json), line});
  }

  // Whether it is items and nothing else, and no later item can refer to one of them.
  bool stands_alone() const {
    return pieces_.size() > 2 && !summary_.has_anchors && start().kind == PieceKind::kListStart &&
           pieces_.back().kind == PieceKind::kListEnd && pieces_.back().json == start().json &&
           std::ranges::all_of(items(),
                               [](const Cut& each) { return each.kind == PieceKind::kItem; });
  }
  const Cut& start() const { return pieces_.front(); }
  std::span<const Cut> items() const { return std::span(pieces_).subspan(1, pieces_.size() - 2); }
  std::size_t last_line() const { return summary_.last_line; }

 private:
  std::vector<Cut> pieces_;
  YamlSummary summary_;
};

// As a Source, it gives the one parser all that is left. The items that are done show there as a
// single `- 0` and blank lines, so that every line keeps its number. As a sink, it leaves that out.
class SliceCutter final : public Source, public PieceSink {
 public:
  SliceCutter(Source& text, std::size_t first_line, PieceSink& sink, std::size_t slice_bytes)
      : text_(text), first_line_(first_line), sink_(sink), slice_bytes_(slice_bytes) {}

  void run() {
    constexpr std::size_t kMostThreads = 8;
    const auto threads =
        std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, kMostThreads);
    if (find_head()) {
      do {
        while (slices_.size() <= threads && start_slice()) continue;
      } while (!slices_.empty() && finish_slice());
    }
    std::string rest;
    for (const Slice& slice : slices_) {
      rest += std::string_view(slice.document).substr(head_.size());
    }
    unread_.insert(0, rest);
    slices_.clear();
    std::size_t shown_bytes = 0;
    if (done_lines_ != 0) {
      constexpr std::string_view kStandIn = "- 0";
      head_ += kStandIn;
      to_leave_out_ = 2;
      shown_bytes = kStandIn.size() + done_lines_;
    }
    left_ = {StringSource(head_), StringSource(unread_)};
    cut_yaml(*this, {first_line_, done_bytes_ - shown_bytes}, /*split_lists=*/true, *this);
  }

  std::size_t read(std::span<char> buffer) override {
    if (const std::size_t count = left_.front().read(buffer)) return count;
    if (const std::size_t count = std::min(done_lines_, buffer.size())) {
      std::ranges::fill(buffer.first(count), '\n');
      done_lines_ -= count;
      return count;
    }
    if (const std::size_t count = left_.back().read(buffer)) return count;
    if (read_error_) std::rethrow_exception(read_error_);
    return has_ended_ ? 0 : text_.read(buffer);
  }

  void add(PieceKind kind, std::string_view json, std::size_t line, bool verbatim) override {
    if (to_leave_out_ == 0) return sink_.add(kind, json, line, verbatim);
    --to_leave_out_;
  }

 private:
  struct Slice {
    std::string document;
    std::future<CutSlice> cut;
  };

  // An error waits until all that came before it has been cut.
  bool read_more() {
    if (has_ended_) return false;
    const std::size_t held = unread_.size();
    unread_.resize(held + slice_bytes_);
    std::size_t count = 0;
    try {
      count = text_.read(std::span(unread_).subspan(held));
    } catch (const InputError&) {
      read_error_ = std::current_exception();
    }
    unread_.resize(held + count);
    has_ended_ = count == 0;
    return !has_ended_;
  }

  bool find_head() {
    constexpr std::size_t kLongestHead = 1024;
    while (unread_.size() < kLongestHead && read_more()) continue;
    const std::string_view start = std::string_view(unread_).substr(0, kLongestHead);
    const std::size_t dash = start.find(kNextItem);
    const std::string_view head = start.substr(0, dash == start.npos ? 0 : dash + 1);
    if (!head.ends_with("items:\n") && !head.ends_with("items:\r\n")) return false;
    // YAML has further line breaks, which would put the count of lines off.
    const auto is_odd = [](char c, char next) {
      return (c == '\r' && next != '\n') || (c & 0x80) != 0;
    };
    if (std::ranges::adjacent_find(head, is_odd) != head.end()) return false;
    head_ = head;
    unread_.erase(0, head_.size());
    return true;
  }

  bool start_slice() {
    constexpr std::size_t kLongestItem = std::size_t{16} << 20;
    std::size_t end = std::string::npos;
    for (std::size_t from = slice_bytes_; (end = unread_.find(kNextItem, from)) == unread_.npos;) {
      from = std::max(from + kNextItem.size(), unread_.size()) - kNextItem.size();
      if (unread_.size() > kLongestItem || !read_more()) return false;
    }
    Slice& slice = slices_.emplace_back(Slice{head_});
    slice.document.append(unread_, 0, end + 1);
    unread_.erase(0, end + 1);
    slice.cut = std::async(std::launch::async, [&slice] { return CutSlice(slice.document); });
    return true;
  }

  bool finish_slice() {
    const CutSlice cut = slices_.front().cut.get();
    if (!cut.stands_alone()) return false;
    const auto pass_on = [this](const CutSlice::Cut& piece) {
      sink_.add(piece.kind, piece.json, first_line_ + done_lines_ + piece.line, false);
    };
    if (done_lines_ == 0) pass_on(cut.start());
    std::ranges::for_each(cut.items(), pass_on);
    done_lines_ += cut.last_line() - std::ranges::count(head_, '\n');
    done_bytes_ += slices_.front().document.size() - head_.size();
    slices_.pop_front();
    return true;
  }

  Source& text_;
  std::size_t first_line_;
  PieceSink& sink_;
  std::size_t slice_bytes_;
  std::string head_;
  std::deque<Slice> slices_;
  // What has been read, and is in no slice.
  std::string unread_;
  bool has_ended_ = false;
  std::exception_ptr read_error_;
  std::size_t done_lines_ = 0;
  std::size_t done_bytes_ = 0;
  std::vector<StringSource> left_;
  int to_leave_out_ = 0;
};

}  // namespace

void cut_yaml_in_slices(Source& text, std::size_t first_line, PieceSink& sink,
                        std::size_t slice_bytes) {
  SliceCutter(text, first_line, sink, slice_bytes).run();
}

}  // namespace berth
