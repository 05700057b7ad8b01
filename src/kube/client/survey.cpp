#include "kube/client/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/client/custom_lists.h"
#include "kube/client/scrub.h"

namespace berth::kube {
namespace {

// The newest first.
std::vector<std::string_view> versions_of(const Kind& kind) {
  const std::string_view newest = kind.api_version;
  if (newest == kDevicesApi) {
    return {newest, "resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1",
            "resource.k8s.io/v1alpha3"};
  }
  if (newest == "scheduling.k8s.io/v1beta1") {
    return {newest, "scheduling.k8s.io/v1alpha3", "scheduling.k8s.io/v1alpha2"};
  }
  if (newest.starts_with("karpenter.")) return {newest, "karpenter.sh/v1beta1"};
  if (newest.starts_with("kueue.")) {
    return {newest, "kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1alpha1"};
  }
  return {newest};
}

// A server forbids even the lists that it lacks, so only its discovery can tell.
bool is_surely_absent(ApiClient& client, const Kind& kind, const std::stop_token& stop) try {
  const http::Response page =
      client.send({.path = fmt::format("/apis/{}", kind.api_version)}, stop);
  if (!succeeded(page)) return page.status == 404;
  JsonParser parser;
  for (const Value each : parser.parse(page.body).require("resources").items()) {
    if (each["name"].string() == kind.resource) return false;
  }
  return true;
} catch (const InputError&) {
  return false;
}

Gaps survey(ApiClient& client, const std::function<void(const Kind&, Value)>& visit,
            const CustomKinds& custom_kinds, const CustomVisitor& visit_custom) {
  Gaps gaps;
  for (const Collection& each : all_collections()) {
    try {
      Kind served = *each.kind;
      list_served(client, each, served, [&](Value item) { visit(served, item); });
    } catch (const ApiError& error) {
      const bool is_absent = error.status == 404;
      // Metrics come from an add-on, which may be down while all else is well.
      const bool is_withheld = is_absent || error.status == 403 || each.is_metrics();
      if (each.is_essential() || !is_withheld) throw;
      if (!is_absent) gaps.add(each, error.what());
    }
  }
  std::ranges::move(list_custom_resources(client, custom_kinds, visit_custom),
                    std::back_inserter(gaps.warnings));
  return gaps;
}

}  // namespace

void Gaps::add(const Collection& collection, std::string_view why) {
  if (collection.kind->is_about_groups()) {
    groups = why;
    return;
  }
  // Only add-nodes needs them, and it sees by the nodes' labels that they are missing.
  if (collection.kind->name == "NodePool") return;
  warnings.push_back(fmt::format("no {} was read: {}", collection.kind->name, why));
  knows_storage = knows_storage && !collection.is_storage();
  if (collection.is_of_devices() && devices.empty()) devices = warnings.back();
}

void Gaps::tell(Loader& loader) const {
  for (const std::string& warning : warnings) loader.note({.message = warning});
  for (const Unchecked& field : unknown) loader.note(field);
  loader.note_storage(knows_storage);
  loader.note_devices(Symbol(devices));
}

std::optional<Version> server_version(ApiClient& client, const std::stop_token& stop) try {
  return client.version(stop);
} catch (const ServerError&) {
  return std::nullopt;
}

std::string list_served(ApiClient& client, const Collection& collection, Kind& served,
                        const std::function<void(Value)>& visit, const std::stop_token& stop) {
  served = *collection.kind;
  if (!collection.may_move()) {
    return client.list(served, collection.field_selector, visit, stop);
  }
  for (const std::string_view version : versions_of(*collection.kind)) {
    served.api_version = version;
    try {
      return client.list(served, collection.field_selector, visit, stop);
    } catch (const ApiError& error) {
      if (error.status == 404) continue;
      if (error.status != 403 || !is_surely_absent(client, served, stop)) throw;
    }
  }
  throw ApiError(404, fmt::format("the server has no {}", served.resource));
}

std::vector<Collection> all_collections() {
  std::vector<Collection> collections;
  for (const Kind& kind : known_kinds()) {
    collections.push_back({&kind, kind.name == "Event" ? "type=Warning" : ""});
  }
  return collections;
}

void read_cluster(ApiClient& client, Loader& loader) {
  const auto add = [&](const Kind& served, Value object) {
    loader.add(*find_kind(served.name, served.api_version), object);
  };
  const auto add_custom = [&](const CustomKind&, Value object) { loader.pass_over(object); };
  loader.begin_snapshot("the live cluster", wall_time());
  survey(client, add, loader.custom_resources().kinds(), add_custom).tell(loader);
  loader.note_version(server_version(client));
  loader.end_snapshot();
  loader.end_file("the live cluster");
  loader.end_source();
}

void begin_snapshot(Writer& writer, std::string_view release) {
  writer.begin_object().field("apiVersion", "v1").field("kind", "List");
  writer.key("berthSnapshot").object([&] {
    writer.field("version", kSnapshotVersion).field("time", to_string(wall_time()));
    writer.field_or_null("kubernetesVersion", release);
  });
  writer.key("items").begin_array();
}

void end_snapshot(Writer& writer, const Gaps& gaps) {
  writer.end_array().key("berthGaps").object([&] {
    writer.field("knowsStorage", gaps.knows_storage).field("devices", gaps.devices);
    writer.array("warnings", gaps.warnings);
    if (gaps.unknown.empty()) return;
    writer.array("unchecked", gaps.unknown, [&](const Unchecked& gap) {
      writer.object([&] {
        writer.field("kind", gap.kind_name()).field("object", gap.object);
        writer.field("message", gap.message);
      });
    });
  });
  writer.end_object();
}

std::vector<std::string> write_snapshot(ApiClient& client, std::optional<Version> version,
                                        const CustomKinds& custom_kinds, Writer& writer) {
  if (const std::optional<Version> own = server_version(client)) version = own;
  begin_snapshot(writer, version ? version->str() : "");
  const auto write = [&](const Kind& kind, Value object) {
    if (kind.name == "Event" &&
        !WarningEvent::is_evidence(object["reason"].string(), object["message"].string())) {
      return;
    }
    writer.object([&] {
      writer.field("apiVersion", kind.api_version).field("kind", kind.name);
      write_kept_fields(writer, kind, object);
    });
  };
  const auto write_custom = [&](const CustomKind& kind, Value object) {
    writer.object([&] {
      writer.field("apiVersion", object["apiVersion"]).field("kind", kind.name);
      write_kept_fields(writer, kind, object);
    });
  };
  Gaps gaps = survey(client, write, custom_kinds, write_custom);
  end_snapshot(writer, gaps);
  return std::move(gaps.warnings);
}

}  // namespace berth::kube
