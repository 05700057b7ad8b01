// Placement's queries and bodies. An input is `METHOD TARGET MICROVERSION`, a line break, and a
// body.

#include "base/log.h"
#include "base/text.h"
#include "document/value.h"
#include "openstack/placement/api/service.h"
#include "target.h"

namespace {

using namespace berth;  // NOLINT(google-build-using-namespace)

http::Response send(placement::Service& service, std::string_view text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  const std::vector<std::string_view> words = split(text.substr(0, end), " ");
  if (words.size() != 3) throw InputError("this is no request");
  return service.handle(
      {.method = std::string(words[0]),
       .target = std::string(words[1]),
       .headers = {{"X-Auth-Token", "admin"},
                   {"Content-Type", "application/json"},
                   {"OpenStack-API-Version", "placement " + std::string(words[2])}},
       .body = std::string(text.substr(std::min(end + 1, text.size())))});
}

constexpr std::string_view kCloud[] = {
    R"(POST /resource_providers 1.39
{"name": "host", "uuid": "11111111-1111-1111-1111-111111111111"})",
    R"(POST /resource_providers 1.39
{"name": "card", "uuid": "22222222-2222-2222-2222-222222222222",
 "parent_provider_uuid": "11111111-1111-1111-1111-111111111111"})",
    R"(PUT /resource_providers/11111111-1111-1111-1111-111111111111/inventories 1.39
{"resource_provider_generation": 0, "inventories": {"VCPU": {"total": 8}}})",
    R"(PUT /resource_providers/22222222-2222-2222-2222-222222222222/inventories 1.39
{"resource_provider_generation": 0, "inventories": {"VGPU": {"total": 4}}})",
};

// It is built anew after each write, so that every input meets the same cloud.
struct Served {
  Served() {
    set_log_level(LogLevel::kError);
    for (const std::string_view request : kCloud) {
      require(send(service, request).status == 200, "the cloud can be built");
    }
  }

  placement::Store store{"sqlite:///:memory:"};
  placement::Service service{store, {}, placement::believe_headers()};
};

}  // namespace

void try_input(std::string_view text) {
  static std::optional<Served> served;
  if (!served) served.emplace();
  // Any other exception is a 500 from the server, and here a crash.
  const http::Response response = send(served->service, text);
  require(response.status < 500, "no request makes the server fail");
  if (response.status < 300 && !text.starts_with("GET ")) served.reset();
  if (response.headers.find("Content-Type") != "application/json" || response.body.empty()) return;
  try {
    JsonParser().parse(response.body);
  } catch (const SyntaxError&) {
    require(false, "the answer is JSON");
  }
}
