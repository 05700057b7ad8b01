#pragma once

#include <optional>
#include <string>
#include <vector>

#include "console/desk.h"
#include "kube/analysis/audit.h"
#include "kube/analysis/what_if/drain.h"

namespace berth::console {

// The page's quick questions about one edition of the objects. Each answer is a JSON object that
// wraps the reports of the commands; page/types.d.ts has the shapes. A name that is not there is an
// InputError.
//
// For one thread at a time: several answers try changes on the cluster, and undo them.
class Answers {
 public:
  Answers(const Books& books, kube::Input input, const Settings& settings)
      : settings_(settings), desk_(books, std::move(input), settings) {}

  // Every node, grouped by a label: without one, by zone if the nodes have any.
  void map(Writer& writer, const std::optional<std::string>& label);
  void findings(Writer& writer);
  void pending(Writer& writer);
  void node(Writer& writer, std::string_view name);
  void drain(Writer& writer, std::string_view name, const kube::what_if::DrainFlags& flags,
             bool wide);
  void pod(Writer& writer, std::string_view name);
  // A group of pods that start together, and each of its members.
  void group(Writer& writer, std::string_view name, bool wide);
  // The nodes and the pods whose names contain the text: `most` of each, after the first `from`.
  void search(Writer& writer, std::string_view text, std::size_t from, std::size_t most);

 private:
  const std::vector<kube::Finding>& all_findings();
  void write_findings(Writer& writer, std::span<const kube::Finding> findings);
  void write_findings_of(Writer& writer, const std::string& object);

  const Settings& settings_;
  Desk desk_;
  std::optional<std::vector<kube::Finding>> findings_;
};

}  // namespace berth::console
