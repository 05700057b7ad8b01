#include "cli/question.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>

#include "base/error.h"
#include "base/keeping.h"
#include "base/text.h"
#include "cli/memory.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "document/file_output.h"
#include "kube/analysis/known_labels.h"
#include "kube/client/survey.h"
#include "kube/input/custom_kinds.h"
#include "kube/input/loader.h"
#include "kube/saving/saved_result.h"

namespace berth::cli {
namespace {

std::optional<Timestamp> parse_now(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const std::optional<Timestamp> now = parse_timestamp(text)) return now;
  throw InputError(fmt::format("--now: \"{}\" is not a time like 2025-03-04T10:06:30Z", text));
}

void report_revision(const kube::Revision& revision) {
  const bool replaces = revision.outdated != 0;
  report_note(
      fmt::format("{} has {}: this answer assumes that {} went first. `berth check` tests whether "
                  "the change rolls out",
                  revision.workload, replaces ? "a new template" : "more pods than replicas",
                  counted(static_cast<std::int64_t>(revision.outdated + revision.surplus),
                          replaces ? "old pod" : "pod")));
}

}  // namespace

Option custom_resources_option(std::vector<std::string>& files) {
  return {"--custom-resources", &files,
          "A file that describes more custom resources that create pods. Repeatable", "FILE"};
}

void drop_options(std::vector<Option>& options, std::initializer_list<std::string_view> names) {
  std::erase_if(options, [&](const Option& option) {
    return std::ranges::count(names, split(option.names, ",").front()) != 0;
  });
}

Option ReleaseOptions::version_option() {
  return {"--kubernetes-version", &version,
          "The Kubernetes version whose rules to follow (default: the cluster's, or 1.34 if the "
          "input does not show it)",
          "1.NN"};
}

Option ReleaseOptions::gates_option() {
  return {"--feature-gates", &gates, "As in kube-scheduler", "A=true,B=false"};
}

std::vector<Option> Question::options(Selects selects) {
  constexpr std::array kSelectorHelp{"Has no effect on this command",
                                     "Show only the pods with these labels, as in kubectl",
                                     "Only the nodes with these labels, as in kubectl"};
  selects_ = selects;
  return {
      {"-f,--filename", &files_,
       "A file, a folder, a .gz, .tar.gz or .zip, or - for standard input. Repeatable. If an "
       "object occurs twice, the later one wins",
       "PATH"},
      {"--live", &live_,
       "Read the kubeconfig's cluster first, then the files. This is the default without -f"},
      {"--kubeconfig", &kubeconfig_, "As in kubectl", "FILE"},
      {"--context", &context_, "As in kubectl", "NAME"},
      {"-n,--namespace", &namespace_, "The namespace for objects and names that have none", "NAME"},
      {"-l,--selector", &selector_, kSelectorHelp[static_cast<std::size_t>(selects)], "SELECTOR"},
      {"--config", &config_, "A KubeSchedulerConfiguration", "FILE"},
      release_.version_option(),
      release_.gates_option(),
      custom_resources_option(custom_resources_),
      {"--now", &now_, "The current time (default for files: their newest timestamp)", "TIME"},
      format_option(output_, /*has_csv=*/true),
      {"--stats", &stats_, "Write timings to standard error"},
  };
}

Option Question::save_option() {
  return {"--save", &save_, "Write the resulting cluster to a snapshot: .json, .yaml or .gz",
          "FILE"};
}

std::shared_ptr<const kube::CustomKinds> Question::custom_kinds() const {
  return custom_resources_.empty() ? nullptr : kube::CustomKinds::read(custom_resources_);
}

std::optional<Timestamp> Question::now() const { return parse_now(now_); }

kube::Loader Question::read() {
  kube::FeatureChoice chosen = choice();
  std::optional<kube::ApiClient> client;
  if (is_live()) client.emplace(access());
  ProgressLine progress;
  kube::Loader loader(default_namespace());
  loader.tell_progress(
      [&](std::size_t objects) { progress.show(fmt::format("read {} objects", objects)); });
  loader.choose(std::move(chosen));
  loader.custom_resources().use(custom_kinds());
  if (!save_.empty()) loader.show_to(*(sources_ = std::make_shared<kube::Sources>()));
  if (client) kube::read_cluster(*client, loader);
  for (const std::string& path : files_) kube::read_path(path, loader);
  if (!release_files.empty()) loader.begin_release();
  for (const std::string& path : release_files) kube::read_path(path, loader);
  loader.tell_progress({});
  return loader;
}

kube::Scenario& Question::load(const std::function<void(kube::Input&)>& prepare) {
  const std::optional<Timestamp> now = this->now();
  if (!selector().empty() && selects_ == Selects::kNothing) {
    report_warning("-l has no effect on this command");
  }
  if (save_ == "-") throw InputError("--save needs a file, as the answer goes to standard output");
  const kube::ConfigFile config = this->config();
  use_huge_pages();
  kube::Input input = [this] {
    const interning::Keeping keeping;
    return read().finish();
  }();
  if (is_live()) input.newest = kube::wall_time();
  features_ = input.inventory.features;
  lap("read");
  if (prepare) prepare(input);

  // Never freed: the process is about to end, and taking a large cluster apart takes long.
  static auto* const scenarios = new std::deque<kube::Scenario>();
  auto* const cluster = new kube::Cluster(std::move(input.inventory));
  if (sources_) as_read_ = std::make_shared<const kube::Cluster>(cluster->copy());
  scenario_ = &scenarios->emplace_back(*cluster, config.under(features_), now ? now : input.newest,
                                       std::move(input.unchecked));
  unchecked_ = scenario_->unchecked();
  std::ranges::for_each(scenario_->arrivals().revisions, report_revision);
  lap("admit");
  return *scenario_;
}

std::function<void()> Question::saver() {
  if (save_.empty()) return {};
  return [this] {
    const std::string name = save_.substr(0, save_.size() - (save_.ends_with(".gz") ? 3 : 0));
    const bool is_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
    const auto writer =
        std::make_shared<Writer>(is_yaml ? Writer::Syntax::kYaml : Writer::Syntax::kJson);
    finish_saving_ = [this, writer, gaps = begin_result(*writer, *sources_, *as_read_, *scenario_)](
                         std::span<const kube::Unchecked> of_answer) mutable {
      gaps.insert(gaps.end(), of_answer.begin(), of_answer.end());
      end_result(*writer, *as_read_, std::move(gaps));
      std::string text = writer->take();
      if (!text.ends_with('\n')) text += '\n';
      write_file(save_, text);
    };
  };
}

void Question::lap(std::string_view stage) {
  const auto end = std::chrono::steady_clock::now();
  const std::chrono::duration<double> taken = end - std::exchange(lap_start_, end);
  if (stats_) report_note(fmt::format("{:<7}{:.3f} s", stage, taken.count()));
}

void Question::print(const kube::Report& answer, std::span<const kube::Unchecked> unchecked) {
  if (finish_saving_) std::exchange(finish_saving_, {})(answer.unchecked);
  lap("decide");
  // A page on the terminal says so itself.
  if (!is_terminal(stdout) || (output_ != "table" && output_ != "wide")) {
    for (const kube::Unchecked& gap : unchecked) report_warning(gap.message);
  }
  const kube::Report report = kube::finished(answer, features_, unchecked);
  if (output_ == "markdown") return write_all(stdout, report.markdown());
  print_as(
      output_, report.write, [&](Page& page) { report.show(page, output_ == "wide"); },
      report.tabulate);
  lap("write");
}

kube::Access Question::access() {
  kube::Access found = kube::find_access(kubeconfig_, context_);
  if (!found.ns.empty()) context_namespace_ = Symbol(found.ns);
  return found;
}

Symbol Question::default_namespace() const { return only_namespace().value_or(context_namespace_); }

std::optional<Symbol> Question::only_namespace() const {
  return namespace_.empty() ? std::nullopt : std::optional(Symbol(namespace_));
}

kube::Selector Question::selector() const { return kube::Selector::parse(selector_); }

std::vector<HostId> Question::selected_nodes(const kube::Cluster& cluster) const {
  return kube::select_nodes(cluster, selector());
}

}  // namespace berth::cli
