#include "cli/placement.h"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <memory>

#include "base/text.h"
#include "base/timestamp.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "openstack/common/clouds.h"
#include "openstack/placement/client/audit.h"
#include "openstack/placement/client/copy.h"

namespace berth::cli {
namespace {

struct CopyOptions {
  std::string from;
  std::string to;
  bool overwrite = false;
  std::string backup_file;
  std::string os_cloud;
};

std::string new_backup_name() {
  std::string time = to_string(Timestamp{std::time(nullptr)});
  std::erase(time, ':');
  return fmt::format("placement-backup-{}-{}.json", time, getpid());
}

ExitCode copy(const CopyOptions& options) {
  if (options.backup_file == "-" || options.from == "-") {
    throw InputError(
        "a backup is a file, and not standard input or output. For a file named -, write ./-");
  }
  const placement::CopyOptions wishes{
      .overwrite = options.overwrite,
      .backup_file = options.backup_file.empty() ? new_backup_name() : options.backup_file,
      .progress = [](std::string_view stage) { report_note(fmt::format("{}...", stage)); }};
  const openstack::AuthOptions login = openstack::client_login(options.os_cloud);
  std::optional<placement::Client> from;
  std::error_code ignored;
  if (!std::filesystem::exists(options.from, ignored)) {
    if (options.from.find("://") == std::string::npos) {
      throw InputError("--from is neither a file nor a URL that starts with http:// or https://");
    }
    from.emplace(options.from, login);
  }
  placement::Client to(options.to, login);
  const placement::CopyResult result =
      from ? copy_cloud(*from, to, wishes) : restore_cloud(options.from, to, wishes);
  TextPage page(wants_colour());
  if (result.differences.empty()) {
    page.paragraph(fmt::format("Verified: {} has the same {} and {} as {}.", to.name(),
                               counted(static_cast<std::int64_t>(result.providers), "provider"),
                               counted(static_cast<std::int64_t>(result.consumers), "consumer"),
                               from ? from->name() : options.from),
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
              {"--from",
               &options->from,
               "The service to read, or a file that --overwrite saved",
               "URL|FILE",
               {},
               true},
              {"--to", &options->to, "The service to write", "URL", {}, true},
              {"--overwrite", &options->overwrite,
               "Before the copy, save the target's providers and allocations to a file and delete "
               "them"},
              {"--backup", &options->backup_file,
               "The file that --overwrite writes (default: a new placement-backup-*.json in the "
               "current folder)",
               "FILE"},
              cloud_option(options->os_cloud),
          },
      .run = [options] { return copy(*options); },
  };
}

struct AuditOptions {
  std::string url = "http://127.0.0.1:8778";
  std::vector<std::string> consumers;
  std::string os_cloud;
  std::string format = "table";
};

ExitCode audit(const AuditOptions& options) {
  std::optional<std::set<placement::Uuid>> live;
  if (!options.consumers.empty()) live = placement::read_live_consumers(options.consumers);
  if (live && live->empty()) {
    report_warning("--consumers lists nobody, so every allocation counts as leaked");
  }
  placement::Client client(options.url, openstack::client_login(options.os_cloud));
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
              {"--placement,--url", &options->url,
               "The Placement service to audit: berth's or OpenStack's", "URL"},
              {"--consumers", &options->consumers,
               "A file with the UUIDs of all existing servers and migrations, in any format. "
               "Repeatable",
               "FILE"},
              cloud_option(options->os_cloud),
              format_option(options->format),
          },
      .run = [options] { return audit(*options); },
  };
}

}  // namespace

Option cloud_option(std::string& cloud) {
  return {"--os-cloud", &cloud, "Log in as this cloud of clouds.yaml (default: OS_CLOUD)", "NAME"};
}

Command placement_command() {
  return {.name = "placement",
          .summary = "Serve the OpenStack Placement API, or copy or audit a Placement service.",
          .subcommands = {placement_serve_command(), placement_copy_command(),
                          placement_audit_command()}};
}

}  // namespace berth::cli
