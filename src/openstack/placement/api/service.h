#pragma once

#include <string>
#include <vector>

#include "http/metrics.h"
#include "http/server.h"
#include "openstack/placement/api/access.h"
#include "openstack/placement/api/settings.h"
#include "openstack/placement/api/turns.h"
#include "openstack/placement/store/store.h"

namespace berth::placement {

class Call;
struct Route;

// The Placement API over a store. Any number of threads may call it.
class Service {
 public:
  Service(Store& store, ApiSettings settings, std::unique_ptr<Authenticator> authenticator);

  http::Response handle(const http::Request& request);
  // For the server that calls handle().
  http::Guard guard();

 private:
  // What the log and the metrics say of a request.
  struct Trace {
    std::string_view route = "other";
    std::string user = "-";
  };

  // Whether the whole request has arrived, or only its head. For a head, the next three return
  // nullopt if the answer needs the body.
  enum class Part : bool { kHead, kWhole };

  std::optional<http::Response> serve(const http::Request& request, Part part);
  std::optional<http::Response> answer(Call& call, Part part, Trace& trace);
  std::optional<http::Response> dispatch(Call& call, Part part, Trace& trace);
  http::Response follow(const Route& route, Call& call);
  http::Lane lane(const http::Request& head);
  http::Response scrape();

  Store& store_;
  const ApiSettings settings_;
  const std::unique_ptr<Authenticator> authenticator_;
  Turns searches_;  // They leave one core to everything else.
  http::Metrics metrics_;
  http::Metrics::Recorder requests_;
  http::Metrics::Recorder durations_;
  http::Metrics::Recorder records_;
  http::Metrics::Recorder database_up_;
};

// Throws InputError for a name that cannot be a standard one.
void check_standard_names(const std::vector<std::string>& names);

// Makes the store know names that a newer OpenStack has made standard. Throws InputError for a name
// that cannot be one.
void add_standard_names(Store& store, Vocabulary vocabulary, const std::vector<std::string>& names);

}  // namespace berth::placement
