#include "kube/live/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/log.h"
#include "kube/client/api_client.h"
#include "kube/live/guard/bookings.h"
#include "kube/report/reports.h"

namespace berth::kube {
namespace {

void write_accounts(Writer& writer, const Cluster& cluster, const Holds* holds, HostId host) {
  write_books(writer, {cluster.node(host).name.str(), books_of(cluster, host)});
  write_amounts(writer, "assumed", resources_in(cluster, Account::kAssumed, host));
  write_amounts(writer, "nominated", resources_in(cluster, Account::kNominated, host));
  write_amounts(writer, "held", cluster.hold_on(host));
  if (holds == nullptr) return;
  if (const auto end = holds->end_of(host)) writer.field("heldUntil", to_string(*end));
}

void write_heading(Writer& writer, const Pod& pod, std::string_view status) {
  writer.field("time", precise_wall_time()).field("pod", pod.full_name()).field("uid", pod.uid);
  write_amounts(writer, "requests", pod.footprint().requests);
  writer.field("status", status);
}

void write_scores(Writer& writer, const ScoredNode& node) {
  writer.field("total", node.total).key("scores").object([&] {
    for (const auto& [plugin, score] : node.scores) writer.field(plugin->name(), score);
  });
}

void write_observed(Writer& writer, const Cluster& cluster, const Holds* holds,
                    const Journal::Observed& observed) {
  const Examination& examination = observed.examination;
  writer.field_or_null("node", observed.node.str());
  writer.field("opinion", to_string(observed.opinion.kind));
  if (!observed.opinion.why.empty()) writer.field("why", observed.opinion.why);
  if (observed.node.empty()) {
    writer.field("message", observed.message);
    return;
  }
  const std::optional<HostId> host = cluster.find_node(observed.node);
  if (!host || examination.profile == nullptr) return;
  if (examination.verdicts.feasible.contains(*host)) {
    write_scores(writer, examination.scores.of(*host));
  }
  writer.array("rejections", examination.verdicts.reasons_for(*host), [&](const Reason& reason) {
    writer.object(
        [&] { writer.field("plugin", reason.plugin->name()).field("reason", reason.text()); });
  });
  writer.key("books").object([&] { write_accounts(writer, cluster, holds, *host); });
}

std::string_view state_in_books(const Pod& pod) {
  if (pod.node.empty()) return "nominated";
  if (pod.assumed) return is_booking(pod) ? "booked" : "assumed";
  return pod.is_terminating() ? "terminating" : "bound";
}

}  // namespace

Journal::Journal(const Cluster& cluster, const Holds& holds, const std::string& path)
    : Journal(cluster, path) {
  holds_ = &holds;
}

Journal::Journal(const Cluster& cluster, const std::string& path) : cluster_(cluster), path_(path) {
  if (path.empty()) return;
  file_.open(path, std::ios::app);
  if (!file_) throw InputError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
}

void Journal::record(const Pod& pod, const Decision& decision, const Observed* observed) {
  const bool was_tried =
      decision.status() == Status::kScheduled || decision.status() == Status::kUnschedulable;
  Writer writer;
  writer.begin_object();
  write_heading(writer, pod,
                decision.victims().empty() ? to_string(decision.status()) : "preempting");
  write_node(writer, "node", cluster_, decision.host());
  writer.field("message", decision.message());
  write_pods(writer, "victims", cluster_, decision.victims());
  writer.field("evaluated", was_tried ? cluster_.node_count() : 0);
  writer.field("feasible", decision.feasible);
  writer.array("best", decision.best, [&](const ScoredNode& node) {
    writer.object([&] {
      write_node(writer, "name", cluster_, node.host);
      write_scores(writer, node);
    });
  });
  if (decision.host()) {
    writer.key("books").object([&] { write_accounts(writer, cluster_, holds_, *decision.host()); });
  }
  if (observed != nullptr) {
    writer.key("observed").object([&] { write_observed(writer, cluster_, holds_, *observed); });
  }
  keep(pod, writer.end_object().take());
}

void Journal::record_error(const Pod& pod, std::string_view message) {
  Writer writer;
  write_heading(writer.begin_object(), pod, "error");
  keep(pod, writer.key("node").null().field("message", message).end_object().take());
}

void Journal::keep(const Pod& pod, std::string json) {
  constexpr std::size_t kMostEntries = 10'000;
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  if (file_.is_open()) append(json + '\n');
  json.shrink_to_fit();
  bytes_ += json.size();
  entries_.push_back({pod.full_name(), std::move(json)});
  while (entries_.size() > kMostEntries || bytes_ > kMostBytes) {
    bytes_ -= entries_.front().json.size();
    entries_.pop_front();
  }
}

// In one write, so that a process that is killed leaves no half line for the next to run on from.
void Journal::append(std::string_view line) {
  if (file_ << line << std::flush) return;
  // A full disk must not stop the cluster.
  log(LogLevel::kError,
      fmt::format("cannot write {}, so it ends here: {}", path_, std::strerror(errno)));
  file_.close();
}

std::string Journal::recent(std::string_view pod) const {
  std::string text = R"({"decisions":[)";
  const char* separator = "\n";
  for (const Entry& entry : entries_) {
    const std::string_view name = std::string_view(entry.pod).substr(entry.pod.find('/') + 1);
    if (pod.empty() || pod == entry.pod || pod == name) {
      text.append(std::exchange(separator, ",\n")).append(entry.json);
    }
  }
  return text.append("\n]}\n");
}

std::string ledger_document(const Cluster& cluster, const Holds& holds, std::string_view node) {
  Writer writer(Writer::Syntax::kJson);
  writer.begin_object().array("nodes", cluster.nodes_by_name(), [&](HostId host) {
    if (!node.empty() && cluster.node(host).name != node) return;
    std::vector<const Pod*> pods;
    for (const PodId id : cluster.pods_on(host)) pods.push_back(&cluster.pod(id));
    for (const PodId id : cluster.nominees_on(host)) pods.push_back(&cluster.pod(id));
    std::ranges::sort(pods, {}, [](const Pod* pod) { return std::tie(pod->ns, pod->name); });
    writer.begin_object();
    write_accounts(writer, cluster, &holds, host);
    writer.array("holders", pods, [&](const Pod* pod) {
      writer.object([&] {
        const std::string name = pod->full_name();
        writer.field("pod", name.substr(0, name.find(kBookingMark)))
            .field("state", state_in_books(*pod));
        write_amounts(writer, "requests", pod->footprint().requests);
      });
    });
    writer.end_object();
  });
  return writer.end_object().take() + "\n";
}

}  // namespace berth::kube
