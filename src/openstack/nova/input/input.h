#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "openstack/nova/input/record.h"
#include "openstack/nova/scenario.h"

namespace berth::nova {

// Gathers a scenario from documents in berth's own form, and from what the `openstack` client
// prints. Of two things with one name, the later wins. Throws InputError.
class Input {
 public:
  using Warn = std::function<void(const std::string&)>;

  explicit Input(Config config) { scenario_.config = std::move(config); }

  // A file, a folder, or `-`.
  void read_path(const std::string& path);
  void read(Value document);
  // A Placement service will be asked for capacity, traits and aggregates.
  void rely_on_placement() { asks_placement_ = true; }
  // A node of which only the name is known.
  void add_node(const std::string& name);
  bool has_hosts() const { return !scenario_.hosts.empty(); }
  Request& request() { return scenario_.request; }

  // Joins hosts to their services and aggregates, and the request to its flavor.
  Scenario finish(const Warn& warn) &&;

 private:
  struct ListedAggregate {
    std::optional<openstack::Uuid> uuid;
    std::optional<std::vector<std::string>> hosts;
    Properties metadata;
  };
  struct ListedService {
    Service state;
    std::string zone;
  };

  void read_printed(Value printed);
  void add_host(const Record& record);
  void add_aggregate(const Record& record);
  void add_service(const Record& record);
  void note_unread(const Record& record);
  void join_services(const Warn& warn);
  void join_aggregates();
  void join_request();
  void prefilter(const Warn& warn);
  void assume_disk(const Warn& warn);

  Scenario scenario_;
  std::map<std::string, std::size_t> rows_;  // By node.
  std::map<std::string, ListedAggregate> aggregates_;
  std::map<std::string, ListedService> services_;
  std::vector<Flavor> flavors_;
  std::set<std::string> unread_;
  std::set<std::size_t> rows_without_disk_;
  bool asks_placement_ = false;
};

}  // namespace berth::nova
