#pragma once

#include <deque>
#include <fstream>

#include "kube/live/holds.h"
#include "kube/live/opinion.h"

namespace berth::kube {

// A record of decisions, a JSON object each: the latest in memory, and all in a file if one is
// named.
class Journal {
 public:
  // How many of the best nodes a decision should list.
  static constexpr std::size_t kListed = 3;

  // What another scheduler has done with the pod.
  struct Observed {
    // Empty if it has found none.
    Symbol node;
    std::string message;
    const Examination& examination;
    const Opinion& opinion;
  };

  // These throw InputError if the file cannot be appended to.
  Journal(const Cluster& cluster, const std::string& path);
  Journal(const Cluster& cluster, const Holds& holds, const std::string& path);

  // The books must be as they were for the decision.
  void record(const Pod& pod, const Decision& decision, const Observed* observed = nullptr);
  // For an attempt that went wrong after its decision, or before it.
  void record_error(const Pod& pod, std::string_view message);

  // As a JSON document, oldest first. `pod` is NAMESPACE/NAME, a name in any namespace, or empty.
  std::string recent(std::string_view pod) const;

 private:
  struct Entry {
    std::string pod;
    std::string json;
  };

  void keep(const Pod& pod, std::string json);
  void append(std::string_view line);

  const Cluster& cluster_;
  const Holds* holds_ = nullptr;
  std::string path_;
  std::ofstream file_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
};

// Each node's accounts and pods, as a JSON document. Of one node only, if it is named.
std::string ledger_document(const Cluster& cluster, const Holds& holds, std::string_view node);

}  // namespace berth::kube
