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
  explicit Input(Config config) { scenario_.config = std::move(config); }

  void read(Value document);
  // A node of which only the name is known.
  void add_node(const std::string& name);
  bool has_hosts() const { return !scenario_.hosts.empty(); }
  Request& request() { return scenario_.request; }

  // Joins hosts to their services and aggregates, and the request to its flavor.
  Scenario finish(const std::function<void(const std::string&)>& warn) &&;

 private:
  struct Aggregate {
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
  void join_services(const std::function<void(const std::string&)>& warn);
  void join_aggregates();
  void join_request();

  Scenario scenario_;
  std::map<std::string, std::size_t> rows_;  // By node.
  std::map<std::string, Aggregate> aggregates_;
  std::map<std::string, ListedService> services_;
  std::vector<Flavor> flavors_;
  std::set<std::string> unread_;
};

}  // namespace berth::nova
