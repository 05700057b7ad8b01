#include "cli/placement.h"

#include <fmt/core.h>

#include <memory>

#include "base/text.h"
#include "cli/placement_output.h"
#include "cli/terminal.h"
#include "openstack/placement/client/audit.h"
#include "openstack/placement/client/copy.h"

namespace berth::cli {
namespace {

struct CopyOptions {
  std::string from;
  std::string to;
  bool overwrite = false;
};

ExitCode copy(const CopyOptions& options) {
  placement::Client from(options.from, openstack::from_environment);
  placement::Client to(options.to, openstack::from_environment);
  const placement::CopyResult result =
      copy_cloud(from, to, options.overwrite,
                 [](std::string_view stage) { report_note(fmt::format("{}...", stage)); });
  Page page(wants_colour());
  if (result.differences.empty()) {
    page.paragraph(
        fmt::format("Verified: {} has the same {} and {} as {}.", to.name(),
                    counted(static_cast<std::int64_t>(result.providers), "provider"),
                    counted(static_cast<std::int64_t>(result.consumers), "consumer"), from.name()),
        Tone::kGood);
  } else {
    page.paragraph(
        fmt::format("The copy is not exact: {}. If the source is in use, stop what writes "
                    "to it and copy again with --overwrite.",
                    list_some(result.differences, 10)),
        Tone::kBad);
  }
  write_all(stdout, page.text());
  return result.differences.empty() ? ExitCode::kYes : ExitCode::kNo;
}

Command placement_copy_command() {
  const auto options = std::make_shared<CopyOptions>();
  return {
      .name = "copy",
      .summary = "Copy a cloud from one Placement service to another, and verify the result.",
      .example = "berth placement copy --from http://controller:8778 --to http://127.0.0.1:8778",
      .options =
          {
              {"--from", &options->from, "The service to read", "URL", {}, true},
              {"--to", &options->to, "The service to write", "URL", {}, true},
              {"--overwrite", &options->overwrite,
               "First delete the providers and allocations that the target has"},
          },
      .run = [options] { return copy(*options); },
  };
}

struct AuditOptions {
  std::string url = "http://127.0.0.1:8778";
  std::vector<std::string> consumers;
  std::string format = "table";
};

ExitCode audit(const AuditOptions& options) {
  std::optional<std::set<placement::Uuid>> live;
  if (!options.consumers.empty()) live = placement::read_live_consumers(options.consumers);
  if (live && live->empty()) {
    report_warning("--consumers lists nobody, so every allocation counts as leaked");
  }
  placement::Client client(options.url, openstack::from_environment);
  const placement::Audit result = placement::audit(client, live);
  print_as(
      options.format, [&](Writer& out) { write_audit(out, result); },
      [&](Page& page) { show_audit(page, result); });
  return result.findings.empty() ? ExitCode::kYes : ExitCode::kNo;
}

Command placement_audit_command() {
  const auto options = std::make_shared<AuditOptions>();
  return {
      .name = "audit",
      .summary = "Find providers over capacity, and allocations whose consumer is gone.",
      .example =
          "openstack server list --all-projects --limit -1 -f value -c ID | berth placement "
          "audit --consumers -",
      .options =
          {
              {"--placement,--url", &options->url, "The service, ours or the real one", "URL"},
              {"--consumers", &options->consumers,
               "The UUIDs of the live servers and migrations, in any form. Repeatable", "FILE"},
              format_option(options->format),
          },
      .run = [options] { return audit(*options); },
  };
}

}  // namespace

Command placement_command() {
  return {.name = "placement",
          .summary = "OpenStack Placement: serve it, move a cloud into it, audit it.",
          .subcommands = {placement_serve_command(), placement_copy_command(),
                          placement_audit_command()}};
}

}  // namespace berth::cli
