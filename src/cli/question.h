#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "cli/command.h"
#include "kube/analysis/scenario.h"
#include "kube/input/loader.h"
#include "kube/report/report.h"

namespace berth::kube {
struct Access;
class Sources;
}  // namespace berth::kube

namespace berth::cli {

Option custom_resources_option(std::vector<std::string>& files);

// Each is given by its first name, as in -l.
void drop_options(std::vector<Option>& options, std::initializer_list<std::string_view> names);

// The flags that choose the Kubernetes release whose rules a command follows.
struct ReleaseOptions {
  std::string version;
  std::vector<std::string> gates;

  // These write into this object.
  Option version_option();
  Option gates_option();
  kube::FeatureChoice parse() const { return kube::FeatureChoice::parse(version, gates); }
};

// What the commands that answer from a Kubernetes cluster share: their flags, reading the cluster,
// and printing the answer.
class Question {
 public:
  // What -l picks from.
  enum class Selects : std::uint8_t { kNothing, kPods, kNodes };

  // The shared flags. They write into this object.
  std::vector<Option> options(Selects selects = Selects::kNothing);

  // For a question whose result is a cluster.
  Option save_option();

  // In place of the files of -f.
  void use_only_file(const std::string& path) { files_ = {path}; }
  // The parts of load(), for a command that makes its own scenarios.
  kube::Loader read();
  kube::ConfigFile config() const { return kube::ConfigFile(config_); }
  kube::FeatureChoice choice() const { return release_.parse(); }
  // Null for the built-in table alone.
  std::shared_ptr<const kube::CustomKinds> custom_kinds() const;
  std::optional<Timestamp> now() const;
  const std::vector<std::string>& files() const { return files_; }

  // Reads the input. `prepare` may change the objects before their workloads become pods.
  kube::Scenario& load(const std::function<void(kube::Input&)>& prepare = {});
  // Returns a function that records the books as they are when it is called. print() then writes
  // them to the file of --save. Without that flag, the function is empty.
  std::function<void()> saver();
  // Ends a stage of the work, for --stats.
  void lap(std::string_view stage);
  // Prints it with what went unchecked.
  void print(const kube::Report& answer) { print(answer, unchecked_); }
  void print(const kube::Report& answer, std::span<const kube::Unchecked> unchecked);

  // Whether a live cluster is to be read, and how to reach it.
  bool is_live() const { return live_ || files_.empty(); }
  kube::Access access();

  // For objects and names that have no namespace.
  Symbol default_namespace() const;
  // The one asked for with -n, if any.
  std::optional<Symbol> only_namespace() const;
  // From -l. Empty, and so matching everything, without it.
  kube::Selector selector() const;
  // The nodes that -l selects, in order of name.
  std::vector<HostId> selected_nodes(const kube::Cluster& cluster) const;

  // The manifests of `check`. They are read after all other input.
  std::vector<std::string> release_files;

 private:
  std::vector<std::string> files_;
  bool live_ = false;
  std::string kubeconfig_;
  std::string context_;
  Symbol context_namespace_{"default"};
  std::string namespace_;
  Selects selects_ = Selects::kNothing;
  std::string selector_;
  std::string config_;
  ReleaseOptions release_;
  std::vector<std::string> custom_resources_;
  std::string now_;
  std::string output_ = "table";
  bool stats_ = false;
  std::string save_;
  // For --save: the objects and the books as they were read, and the scenario that they became.
  std::shared_ptr<kube::Sources> sources_;
  std::shared_ptr<const kube::Cluster> as_read_;
  kube::Scenario* scenario_ = nullptr;
  // Ends the file, once it is known what the answer could not check.
  std::function<void(std::span<const kube::Unchecked>)> finish_saving_;
  kube::Features features_;
  std::vector<kube::Unchecked> unchecked_;
  std::chrono::steady_clock::time_point lap_start_ = std::chrono::steady_clock::now();
};

}  // namespace berth::cli
