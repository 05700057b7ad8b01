#pragma once

#include <memory>
#include <string>

#include "http/message.h"
#include "openstack/common/config_file.h"

namespace berth::nova {

struct ServiceOptions {
  std::size_t workers = 1;
  // Refuse a node that only forcing lets through.
  bool strict = false;
  std::string decision_log;
};

// Reads all that the service would, but reaches no server. Throws InputError.
void check_service(const openstack::ConfigFile& nova_conf);

// Takes nova-scheduler's place until it is destroyed, and then answers the calls that it has.
class SchedulerService {
 public:
  // Throws InputError, and ServerError if the API's database or Placement does not answer. It
  // waits for the broker and the cells for as long as it takes. The file must outlive it.
  SchedulerService(const openstack::ConfigFile& nova_conf, const ServiceOptions& options);
  ~SchedulerService();

  // GET /healthz, /metrics and /debug/decisions. Any thread may call it.
  http::Response handle(const http::Request& request);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace berth::nova
