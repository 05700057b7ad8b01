#pragma once

#include <string>
#include <vector>

#include "http/metrics.h"
#include "openstack/placement/api/access.h"
#include "openstack/placement/api/settings.h"
#include "openstack/placement/store/store.h"

namespace berth::placement {

class Call;

// The Placement API over a store. Any number of threads may call it.
class Service {
 public:
  Service(Store& store, ApiSettings settings, Authenticator authenticator);

  http::Response handle(const http::Request& request);

 private:
  // What the log and the metrics say of a request.
  struct Trace {
    std::string_view route = "other";
    std::string user = "-";
  };

  http::Response answer(Call& call, Trace& trace);
  http::Response dispatch(Call& call, Trace& trace);
  http::Response scrape();

  Store& store_;
  const ApiSettings settings_;
  const Authenticator authenticator_;
  http::Metrics metrics_;
  http::Metrics::Recorder requests_;
  http::Metrics::Recorder durations_;
  http::Metrics::Recorder records_;
  http::Metrics::Recorder database_up_;
};

// Makes the store know names that a newer OpenStack has made standard. Throws InputError for a name
// that cannot be one.
void add_standard_names(Store& store, Vocabulary vocabulary, const std::vector<std::string>& names);

}  // namespace berth::placement
