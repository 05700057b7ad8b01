// The devices of the pod that is explained: those that it has or gets, or why there are none.

#include <fmt/core.h>

#include "base/text.h"
#include "kube/report/explain_parts.h"
#include "kube/rules/device_shortage.h"

namespace berth::kube {
namespace {

std::string title_of(const DeviceAccount& account) {
  const DeviceOption& option = account.option;
  const std::string wanted =
      option.count ? counted(*option.count, "device") : "all matching devices";
  if (account.claim.empty()) {
    return fmt::format("For its extended resources: {} of the class {}, as {}", wanted,
                       option.device_class.str(), option.name.str());
  }
  return fmt::format("The request {} of {}: {}", option.name.str(), account.source, wanted);
}

std::string offer_in(const DeviceAccount& account) {
  const std::int64_t without = account.nodes_without_slices;
  if (without == account.nodes) return "no node has a ResourceSlice";
  std::string text = "offered to " + counted(account.nodes - without, "node");
  if (without == 0) return text;
  return fmt::format("{}; {} more {} no ResourceSlice", text, without,
                     without == 1 ? "has" : "have");
}

void show_account(Page& page, const DeviceAccount& account, bool wide) {
  constexpr std::size_t kMostDetails = 4;
  Table table{{">REMOVED", ">LEFT", "DEVICES"}};
  std::int64_t left = account.devices;
  table.add({"", std::to_string(left), offer_in(account)});
  for (const DeviceAccount::Step& step : account.steps) {
    left -= step.removed;
    table.add({std::to_string(step.removed),
               {std::to_string(left), left == 0 ? Tone::kBad : Tone::kPlain},
               step.text});
    std::vector<std::string> details;
    details.reserve(step.details.size());
    for (const auto& [text, devices] : step.details) {
      details.push_back(fmt::format("{} ({})", text, devices));
    }
    if (!wide && details.size() > kMostDetails + 1) {
      const std::size_t more = details.size() - kMostDetails;
      details.resize(kMostDetails);
      details.push_back(fmt::format("and {} more", more));
    }
    if (!details.empty()) table.add({"", "", {join(details, "; "), Tone::kFaint}});
  }
  page.heading(title_of(account));
  page.table(table);
}

void write_account(Writer& writer, const DeviceAccount& account) {
  constexpr std::size_t kMostDetails = 100;
  writer.field_or_null("claim", account.claim).field("request", account.option.name.str());
  writer.field("class", account.option.device_class.str()).field("count", account.option.count);
  writer.field("nodesWithoutSlices", account.nodes_without_slices);
  writer.field("offered", account.devices);
  std::int64_t left = account.devices;
  writer.array("steps", account.steps, [&](const DeviceAccount::Step& step) {
    left -= step.removed;
    writer.object([&] {
      writer.field("step", step.kind_name()).field("because", step.text);
      writer.field("removed", step.removed).field("left", left).key("details").object([&] {
        const std::size_t shown = std::min(step.details.size(), kMostDetails);
        for (const auto& [text, devices] : std::span(step.details).first(shown)) {
          writer.field(text, devices);
        }
      });
    });
  });
  writer.field("left", left);
}

}  // namespace

void write_devices(Writer& writer, const Explanation& explanation) {
  if (!explanation.asks_for_devices) return;
  writer.array("devices", explanation.devices, [&](const Explanation::Device& each) {
    writer.object([&] {
      writer.field("claim", each.claim.str()).field("request", each.device.request.str());
      writer.field("driver", each.device.id.driver.str()).field("pool", each.device.id.pool.str());
      writer.field("device", each.device.id.device.str());
    });
  });
  writer.array("deviceRequests", explanation.device_accounts, [&](const DeviceAccount& account) {
    writer.object([&] { write_account(writer, account); });
  });
}

void show_devices(Page& page, const Explanation& explanation, bool wide) {
  if (!explanation.devices.empty()) {
    Table table{{"CLAIM", "REQUEST", "DEVICE"}};
    for (const auto& [claim, device] : explanation.devices) {
      table.add({claim.name.str(), device.request.str(), device.id.str()});
    }
    page.heading(explanation.current || !explanation.node() ? "The devices that it has"
                                                            : "The devices that it gets");
    show_table(page, std::move(table), wide, "devices");
  }
  const bool is_short = std::ranges::any_of(explanation.examination.verdicts.rejections,
                                            lacks_devices, &Rejection::reason);
  const bool is_wanted =
      !explanation.node() && (is_short || explanation.examination.verdicts.refusal);
  if (!is_wanted && !wide) return;
  for (const DeviceAccount& account : explanation.device_accounts) {
    show_account(page, account, wide);
  }
}

}  // namespace berth::kube
