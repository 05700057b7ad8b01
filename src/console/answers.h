#pragma once

#include <optional>
#include <string>
#include <vector>

#include "console/feed.h"
#include "document/writer.h"
#include "kube/analysis/audit.h"

namespace berth::console {

// What a command takes from its flags, besides the objects.
struct Settings {
  kube::ConfigFile config;
  Symbol default_namespace;
  // If not the newest time in the input.
  std::optional<Timestamp> now;
  // Null for the built-in table.
  std::shared_ptr<const kube::CustomKinds> custom_kinds;
};

// The page's questions about one edition of the objects. Each answer is a JSON object that wraps
// the reports of the commands; page/types.d.ts has the shapes. A name that is not there is an
// InputError.
//
// For one thread at a time: several answers try changes on the cluster, and undo them.
class Answers {
 public:
  Answers(kube::Input input, const Settings& settings);

  // Every node, grouped by a label: without one, by zone if the nodes have any.
  void map(Writer& writer, const std::optional<std::string>& label) const;
  void findings(Writer& writer);
  void pending(Writer& writer);
  void node(Writer& writer, std::string_view name);
  void drain(Writer& writer, std::string_view name);
  void pod(Writer& writer, std::string_view name);
  void search(Writer& writer, std::string_view text) const;
  // What becomes of the manifest's pods when it is read after the input, as by another -f.
  void fit(Writer& writer, std::string_view manifest);

 private:
  const std::vector<kube::Finding>& all_findings();
  void open();

  const Settings& settings_;
  std::optional<Timestamp> newest_;
  std::vector<kube::Unchecked> gaps_;
  kube::Cluster books_;
  kube::Config config_;
  // Holds what the scenario has added to the books, so that they can be had as they were read.
  std::optional<kube::Cluster::Trial> trial_;
  std::optional<kube::Scenario> scenario_;
  std::optional<std::vector<kube::Finding>> findings_;
};

}  // namespace berth::console
