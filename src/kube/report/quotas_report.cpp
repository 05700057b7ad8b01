#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/reports.h"

namespace berth::kube {
namespace {

bool is_about_devices(std::string_view line) {
  return line.ends_with(".deviceclass.resource.k8s.io/devices") ||
         line == "count/resourceclaims.resource.k8s.io";
}

// For a limit that is not about pods, it goes by the quota's own status, or else by the device
// claims in the input.
std::optional<Quantity> used(const QuotaAccount& account, const std::string& name) {
  const auto line = std::ranges::find(account.lines, name, &QuotaAccount::Line::name);
  if (line != account.lines.end()) return line->used;
  const std::optional<QuotaAmounts>& reported = account.quota->reported;
  if (reported && reported->contains(name)) return reported->at(name);
  const auto seen = account.quota->counted.find(name);
  const bool is_seen = seen != account.quota->counted.end() && !seen->second.is_zero();
  return is_seen && is_about_devices(name) ? std::optional(seen->second) : std::nullopt;
}

bool is_used_up(const QuotaAccount& account) {
  const auto bars_claims = [&](const auto& limit) {
    return is_about_devices(limit.first) && used(account, limit.first) >= limit.second;
  };
  return std::ranges::any_of(account.quota->hard, bars_claims) ||
         std::ranges::any_of(account.lines,
                             [](const QuotaAccount::Line& line) { return line.used >= line.hard; });
}

void write_account(Writer& writer, const Cluster& cluster, const QuotaAccount& account) {
  const ResourceQuota& quota = *account.quota;
  writer.field("namespace", quota.name.ns.str())
      .field("name", quota.name.name.str())
      .key("hard")
      .object([&] {
        for (const auto& [name, hard] : quota.hard) writer.field(name, quota_amount(name, hard));
      });
  writer.key("used").object([&] {
    for (const auto& [name, hard] : quota.hard) {
      if (const std::optional<Quantity> quantity = used(account, name)) {
        writer.field(name, quota_amount(name, *quantity));
      }
    }
  });
  write_pods(writer, "pods", cluster, account.pods);
  writer.array("scopes", quota.scopes,
               [&](const Requirement& scope) { writer.value(scope.str()); });
}

void add_rows(Table& table, const QuotaAccount& account, const std::vector<Cell>& lead) {
  for (const auto& [name, hard] : account.quota->hard) {
    const std::optional<Quantity> quantity = used(account, name);
    std::vector<Cell> row = lead;
    row.insert(row.end(),
               {name,
                {quantity ? quantity->str() : "not counted",
                 quantity >= hard ? Tone::kWarning : Tone::kPlain},
                hard.str(),
                quantity ? percent(quota_amount(name, *quantity), quota_amount(name, hard)) : ""});
    table.add(std::move(row));
  }
}

void show(Page& page, const Cluster& cluster, const std::vector<const QuotaAccount*>& accounts,
          bool wide) {
  const std::int64_t used_up =
      std::ranges::count_if(accounts, [](const QuotaAccount* each) { return is_used_up(*each); });
  page.paragraph(accounts.empty() ? "There is no ResourceQuota."
                                  : fmt::format("{}, {} at a limit on pods.",
                                                counted(std::ssize(accounts), "quota"),
                                                used_up == 0 ? "none" : std::to_string(used_up)),
                 Tone::kStrong);
  for (const QuotaAccount* account : accounts) {
    const std::string scopes = Selector{account->quota->scopes}.str();
    page.heading(account->quota->name.str() + (scopes.empty() ? "" : " (only " + scopes + ")"));
    Table table{{"RESOURCE", ">USED", ">HARD", ">SHARE"}};
    add_rows(table, *account, {});
    page.table(table, 2);
    page.paragraph(account->pods.empty()
                       ? "It counts no pod."
                       : fmt::format("It counts {}.", list_pods(cluster, account->pods,
                                                                wide ? account->pods.size() : 6)),
                   Tone::kPlain, 2);
  }
}

}  // namespace

Report quotas_report(const Cluster& cluster, const std::vector<const QuotaAccount*>& accounts) {
  return {
      .write =
          [&cluster, accounts](Writer& writer) {
            writer.array("quotas", accounts, [&](const QuotaAccount* account) {
              writer.object([&] { write_account(writer, cluster, *account); });
            });
          },
      .show = [&cluster, accounts](Page& page, bool wide) { show(page, cluster, accounts, wide); },
      .tabulate =
          [accounts] {
            Table table{{"NAMESPACE", "QUOTA", "RESOURCE", ">USED", ">HARD", ">SHARE"}};
            for (const QuotaAccount* account : accounts) {
              add_rows(table, *account,
                       {account->quota->name.ns.str(), account->quota->name.name.str()});
            }
            return table;
          },
  };
}

}  // namespace berth::kube
