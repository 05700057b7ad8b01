#pragma once

#include <map>
#include <mutex>

#include "kube/live/opinion.h"

namespace berth {
class Page;
class Writer;
}  // namespace berth

namespace berth::kube {

// How often a shadow has agreed, and each kind of disagreement with its latest example. Any thread
// may use it.
class ShadowSummary {
 public:
  // A decision has been seen. add() follows once it has been judged.
  void expect();
  void add(const std::string& pod, const Opinion& opinion);
  std::int64_t count(Opinion::Kind kind) const;

  void write(Writer& writer) const;
  void show(Page& page) const;

 private:
  struct Disagreement {
    std::int64_t count = 0;
    std::string pod;
    std::string why;
  };

  mutable std::recursive_mutex mutex_;
  std::int64_t unjudged_ = 0;
  std::int64_t total_ = 0;
  std::map<Opinion::Kind, std::int64_t> counts_;
  // By kind and plugin.
  std::map<std::pair<Opinion::Kind, std::string>, Disagreement> disagreements_;
};

}  // namespace berth::kube
