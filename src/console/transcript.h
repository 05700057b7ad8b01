#pragma once

#include <functional>
#include <set>

#include "document/table.h"
#include "document/writer.h"
#include "kube/cluster/cluster.h"

// What a command prints for a person, as JSON from which the page draws it. So the page says no
// more and no less than the command. page/types.d.ts has the shapes.

namespace berth::console {

// Writes a text as a list of pieces, among which the names of what the cluster has are links.
class Linker {
 public:
  explicit Linker(const kube::Cluster& cluster);

  // A node's name may be any word, so it counts only as the whole text or behind "node/".
  void write(Writer& writer, std::string_view text) const;

 private:
  struct Link {
    std::string_view view;
    std::string_view name;
  };

  std::optional<Link> link_for(std::string_view word, bool is_whole) const;

  const kube::Cluster& cluster_;
  std::set<std::string, std::less<>> groups_;
};

// As a list of paragraphs, headings and tables.
void write_transcript(Writer& writer, std::string_view key, const kube::Cluster& cluster,
                      const std::function<void(Page&)>& show);

}  // namespace berth::console
