#include "openstack/messaging/transport.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/text_file.h"
#include "openstack/common/uuid.h"
#include "openstack/common/words.h"

namespace berth::messaging {
namespace {

constexpr std::string_view kScheme = "rabbit://";
constexpr std::string_view kExpectedUrl =
    "expected rabbit://USER:PASSWORD@HOST:PORT[,USER:PASSWORD@HOST:PORT...]/VIRTUAL_HOST";

// `[oslo_messaging_rabbit]`, under the options in the URL's query.
class RabbitOptions {
 public:
  RabbitOptions(const openstack::ConfigFile& config, std::string_view query)
      : section_(config["oslo_messaging_rabbit"]), query_(http::parse_query(query)) {}

  std::string text(std::string_view option) const {
    const auto given = std::ranges::find(query_, option, &http::Parameter::name);
    return given == query_.end() ? section_.text(option).value_or("") : given->value;
  }
  bool flag(std::string_view option, bool absent = false) const {
    const std::string written = text(option);
    const std::optional<bool> truth = written.empty() ? absent : openstack::parse_truth(written);
    if (!truth) fail(option, "expected true or false");
    return *truth;
  }
  std::int32_t count(std::string_view option, std::int32_t absent, std::int32_t most) const {
    const std::string written = text(option);
    const std::optional<std::int64_t> number = written.empty() ? absent : parse_integer(written);
    if (number < 0 || number > most) fail(option, fmt::format("expected 0 to {}", most));
    return static_cast<std::int32_t>(*number);
  }
  std::string readable_file(std::string_view option) const {
    std::string path = text(option);
    if (!path.empty()) openstack::read_text_file(path);
    return path;
  }

  [[noreturn]] void fail(std::string_view option, std::string_view cause) const {
    if (std::ranges::count(query_, option, &http::Parameter::name) == 0) {
      section_.fail(option, cause);
    }
    throw InputError(fmt::format("transport_url: {}: {}", option, cause));
  }

 private:
  openstack::ConfigSection section_;
  std::vector<http::Parameter> query_;
};

std::optional<Broker> parse_broker(std::string_view text) {
  Broker broker{.user = "guest", .password = "guest"};
  if (const std::size_t at = text.rfind('@'); at != text.npos) {
    const std::string_view login = text.substr(0, at);
    const std::size_t colon = login.find(':');
    broker.user = http::percent_decode(login.substr(0, colon));
    broker.password = colon == login.npos ? "" : http::percent_decode(login.substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  const bool has_port = !text.ends_with(']') && text.find(':') != text.npos;
  if (text.empty() || text.starts_with(':')) return std::nullopt;
  try {
    broker.address = http::parse_address(std::string(text) + (has_port ? "" : ":5672"));
  } catch (const InputError&) {
    return std::nullopt;  // The text may be the tail of a password.
  }
  return broker;
}

Queue::Arguments queue_arguments(const RabbitOptions& options, bool quorum) {
  Queue::Arguments arguments;
  if (options.flag("rabbit_ha_queues")) {
    if (quorum) options.fail("rabbit_ha_queues", "a queue cannot be both mirrored and quorum");
    arguments["x-ha-policy"] = "all";
  }
  if (!quorum) return arguments;
  arguments["x-queue-type"] = "quorum";
  for (const auto& [option, argument] :
       {std::pair{"rabbit_quorum_delivery_limit", "x-delivery-limit"},
        std::pair{"rabbit_quorum_max_memory_length", "x-max-in-memory-length"},
        std::pair{"rabbit_quorum_max_memory_bytes", "x-max-in-memory-bytes"}}) {
    if (const std::int32_t limit = options.count(option, 0, INT32_MAX)) arguments[argument] = limit;
  }
  return arguments;
}

Queue topic_queue(const RabbitOptions& options, const std::string& exchange,
                  const std::string& name) {
  const bool quorum = options.flag("rabbit_quorum_queue");
  const bool durable = quorum || options.flag("amqp_durable_queues");
  const bool auto_delete = options.flag("amqp_auto_delete");
  return {{exchange, "topic", durable, auto_delete}, name, name, durable, auto_delete,
          queue_arguments(options, quorum)};
}

Queue fanout_queue(const RabbitOptions& options, const std::string& topic) {
  constexpr std::int32_t kMsPerSecond = 1000;
  const bool stream = options.flag("rabbit_stream_fanout");
  const bool durable = stream || options.flag("rabbit_transient_quorum_queue");
  const std::int32_t lifetime =
      options.count("rabbit_transient_queues_ttl", 1800, INT32_MAX / kMsPerSecond);
  Queue queue{{topic + "_fanout", "fanout", durable, true}, topic + "_fanout", topic, durable};
  if (stream) {
    queue.arguments["x-queue-type"] = "stream";
    if (lifetime > 0) queue.arguments["x-max-age"] = fmt::format("{}s", lifetime);
    return queue;
  }
  queue.name += "_" + unique_id();
  // The exchange goes with its last queue, and a cast then fails in its sender. So a queue is left
  // to expire, which keeps the exchange through a restart.
  queue.needs_deleting = lifetime == 0;
  queue.arguments = queue_arguments(options, durable);
  if (lifetime > 0) queue.arguments["x-expires"] = lifetime * kMsPerSecond;
  return queue;
}

}  // namespace

Transport read_transport(const openstack::ConfigFile& config, const std::string& exchange,
                         const std::string& topic, const std::string& server) {
  const openstack::ConfigSection general = config["default"];
  const std::optional<std::string> url = general.text("transport_url");
  if (!url) throw InputError("[DEFAULT] transport_url is not set");
  if (!url->starts_with(kScheme)) general.fail("transport_url", kExpectedUrl);
  std::string_view rest = std::string_view(*url).substr(kScheme.size());
  const RabbitOptions options(config, openstack::cut_after(rest, rest.find('?')));

  Transport transport;
  if (const std::string_view path = openstack::cut_after(rest, rest.find('/')); !path.empty()) {
    // A slash in a password would put the rest of it here, and so into messages.
    if (path.find('@') != path.npos) general.fail("transport_url", kExpectedUrl);
    transport.virtual_host = http::percent_decode(path);
  }
  for (const std::string_view written : split(rest, ",")) {
    const std::optional<Broker> broker = parse_broker(written);
    if (!broker) general.fail("transport_url", kExpectedUrl);
    transport.brokers.push_back(*broker);
  }
  if (options.flag("ssl")) {
    transport.tls = {options.readable_file("ssl_ca_file"), options.readable_file("ssl_cert_file"),
                     options.readable_file("ssl_key_file"),
                     options.flag("ssl_enforce_hostname_verification", true)};
  }
  if (!options.text("kombu_compression").empty()) {
    options.fail("kombu_compression", "berth does not read compressed messages");
  }
  transport.login_by_certificate = options.text("rabbit_login_method") == "EXTERNAL";
  transport.heartbeat_seconds = options.count("heartbeat_timeout_threshold", 60, UINT16_MAX);

  const std::string control = general.text("control_exchange").value_or(exchange);
  transport.queues = {topic_queue(options, control, topic),
                      topic_queue(options, control, topic + "." + server),
                      fanout_queue(options, topic)};
  return transport;
}

std::string unique_id() {
  std::string digits(openstack::Uuid::random().str());
  std::erase(digits, '-');
  return digits;
}

}  // namespace berth::messaging
