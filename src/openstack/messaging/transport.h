#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "http/url.h"
#include "openstack/common/config_file.h"

namespace berth::messaging {

struct Broker {
  http::Address address;
  std::string user;
  std::string password;
};

struct TlsFiles {
  std::string authorities;  // Empty for the system's.
  std::string certificate;
  std::string key;
  bool verify_name = true;
};

struct Exchange {
  std::string name;
  std::string type;
  bool durable = false;
  bool auto_delete = false;
};

// A queue, and the exchange that feeds it.
struct Queue {
  using Arguments = std::map<std::string, std::variant<std::int32_t, std::string>>;

  Exchange exchange;
  std::string name;
  std::string routing_key;
  bool durable = false;
  bool auto_delete = false;
  Arguments arguments;
  // No other process reads it, and it would never expire.
  bool needs_deleting = false;
};

// How one server of oslo.messaging meets RabbitMQ.
struct Transport {
  std::vector<Broker> brokers;
  std::string virtual_host = "/";
  std::optional<TlsFiles> tls;
  bool login_by_certificate = false;
  int heartbeat_seconds = 60;
  // The topic's, the server's own, and that of the casts to all servers.
  std::vector<Queue> queues;
};

// From `transport_url` and `[oslo_messaging_rabbit]`. `exchange` is the project's own, which
// `control_exchange` replaces. Throws InputError, which never quotes the URL.
Transport read_transport(const openstack::ConfigFile& config, const std::string& exchange,
                         const std::string& topic, const std::string& server);

// 32 random hexadecimal digits.
std::string unique_id();

}  // namespace berth::messaging
