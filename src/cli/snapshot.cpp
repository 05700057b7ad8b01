#include <algorithm>

#include "cli/kube_commands.h"
#include "cli/question.h"
#include "cli/terminal.h"
#include "kube/client/survey.h"
#include "kube/input/custom_kinds.h"

namespace berth::cli {
namespace {

struct SnapshotOptions {
  std::string kubeconfig;
  std::string context;
  std::string output = "json";
  std::vector<std::string> custom_resources;
  ReleaseOptions release;
  bool live = true;
};

ExitCode take_snapshot(const SnapshotOptions& options) {
  const auto custom_kinds = kube::CustomKinds::read(options.custom_resources);
  const kube::FeatureChoice choice = options.release.parse();
  if (choice.version || !choice.gates.empty()) {
    report_warning("a snapshot records the server's own release if that can be read, and no gates");
  }
  kube::ApiClient client(kube::find_access(options.kubeconfig, options.context));
  Writer writer(options.output == "yaml" ? Writer::Syntax::kYaml : Writer::Syntax::kJson, stdout);
  const std::vector<std::string> warnings =
      kube::write_snapshot(client, choice.version, *custom_kinds, writer);
  writer.finish();
  std::ranges::for_each(warnings, report_warning);
  return ExitCode::kYes;
}

}  // namespace

Command snapshot_command() {
  const auto options = std::make_shared<SnapshotOptions>();
  return {
      .name = "snapshot",
      .summary = "Save what berth reads from a cluster, without environment values or commands.",
      .example = "berth snapshot | gzip > cluster.json.gz",
      .options =
          {{"--kubeconfig", &options->kubeconfig, "As in kubectl", "FILE"},
           {"--context", &options->context, "As in kubectl", "NAME"},
           options->release.version_option(),
           options->release.gates_option(),
           custom_resources_option(options->custom_resources),
           {"--live", &options->live, "Has no effect: this command always reads the live cluster"},
           {"-o,--output", &options->output, "The output format", "FORMAT", {"json", "yaml"}}},
      .run = [options] { return take_snapshot(*options); }};
}

}  // namespace berth::cli
