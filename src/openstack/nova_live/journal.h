#pragma once

#include <deque>
#include <fstream>
#include <mutex>
#include <string>
#include <vector>

#include "openstack/nova/scheduler.h"

namespace berth::nova {

// One call, and what became of it. It holds nothing secret.
struct CallRecord {
  std::string request_id;
  std::string global_request_id;
  std::string project_id;
  std::string flavor;
  std::vector<std::string> instances;
  std::string_view outcome;
  std::string message;
  double seconds = 0;
};

// The latest calls in memory, a JSON object each, and all in a file if one is named. Any thread may
// use it. docs/nova-scheduler.md has the keys.
class Journal {
 public:
  // Throws InputError if the file cannot be appended to.
  explicit Journal(const std::string& path);

  // The scenario must be as it was for the plan, which has no servers if it did not come to one.
  void record(const CallRecord& call, const Scenario& scenario, const Plan& plan);
  // As a JSON document, oldest first. An empty id stands for any.
  std::string recent(const std::string& request, const std::string& instance) const;

 private:
  struct Entry {
    CallRecord call;
    std::string json;
  };

  const std::string path_;
  mutable std::mutex mutex_;
  std::ofstream file_;
  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace berth::nova
