#pragma once

#include <cstdint>
#include <string>

#include "kube/input/loader.h"
#include "kube/scheduler/config.h"

namespace berth::console {

// Goes up whenever the objects change.
enum class Edition : std::int64_t {};

// One edition of the objects.
struct Books {
  // It has read them as a command's would, and is not finished: a manifest may follow.
  std::shared_ptr<const kube::Loader> loader;
  // Only a running scheduler has these: the rules that it goes by, and what it holds back on nodes.
  std::optional<kube::Config> config;
  std::map<Symbol, kube::Amounts> holds;

  // What a command would have read. Each call makes a copy.
  kube::Input input() const { return loader->fork().finish(); }
};

// Where the console has its objects from. Any thread may call it.
class Feed {
 public:
  enum class State : std::uint8_t {
    kFixed,    // From files, which are read once.
    kLoading,  // There is nothing to read yet.
    kLive,
    kStale,  // The cluster cannot be reached. The objects are those last seen.
  };
  struct Status {
    State state = State::kFixed;
    // The files or the server, for a person.
    std::string source;
    // Why the cluster cannot be reached, if it cannot.
    std::string trouble;
    Edition edition{};
    // When the cluster last answered, if it no longer does.
    std::optional<Timestamp> last_seen;
    // The objects are a running scheduler's.
    bool has_journal = false;
  };

  virtual ~Feed() = default;
  virtual Status status() const = 0;
  // No older than the last status. It is called once for each edition.
  virtual Books read() = 0;
  // As Journal::recent() gives them. Only if the status says that there is a journal.
  virtual std::string decisions(const std::string& /*pod*/) { return R"({"decisions":[]})"; }
};

class FixedFeed final : public Feed {
 public:
  FixedFeed(std::string source, kube::Loader loader)
      : source_(std::move(source)), loader_(std::make_shared<kube::Loader>(std::move(loader))) {}

  Status status() const override { return {.source = source_}; }
  Books read() override { return {loader_}; }

 private:
  std::string source_;
  std::shared_ptr<const kube::Loader> loader_;
};

}  // namespace berth::console
