#include "console/transcript.h"

#include <algorithm>
#include <array>

#include "kube/cluster/group_standing.h"

namespace berth::console {
namespace {

class Transcript final : public Page {
 public:
  Transcript(Writer& writer, const kube::Cluster& cluster) : writer_(writer), linker_(cluster) {}

  void gap() override {}
  void heading(std::string_view text) override {
    writer_.object([&] { writer_.field("heading", text); });
  }

 private:
  void put_paragraph(std::string_view text, Tone tone, std::size_t indent,
                     std::size_t /*hanging*/) override {
    writer_.object([&] {
      write_words(text, tone);
      writer_.field("indented", indent != 0);
    });
  }

  void put_table(const Table& table, std::size_t /*indent*/) override {
    writer_.object([&] {
      writer_.array("headings", table.headings);
      writer_.array("rows", table.rows, [&](const std::vector<Cell>& row) {
        writer_.begin_array();
        for (const Cell& cell : row) writer_.object([&] { write_words(cell.text, cell.tone); });
        writer_.end_array();
      });
    });
  }

  void write_words(std::string_view text, Tone tone) {
    constexpr std::array kTones{"plain", "strong", "faint", "good", "warning", "error"};
    linker_.write(writer_.key("text"), text);
    writer_.field("tone", kTones[static_cast<std::size_t>(tone)]);
  }

  Writer& writer_;
  Linker linker_;
};

}  // namespace

Linker::Linker(const kube::Cluster& cluster) : cluster_(cluster) {
  for (const auto& [group, members] : cluster.groups()) {
    if (!members.empty()) groups_.insert(group_reference(cluster.pod(members.front())));
  }
}

std::optional<Linker::Link> Linker::link_for(std::string_view word, bool is_whole) const {
  const std::size_t slash = word.find('/');
  if (slash == word.npos) {
    if (is_whole && cluster_.find_node(Symbol(word))) return Link{"node", word};
    return std::nullopt;
  }
  const std::string_view head = word.substr(0, slash);
  const std::string_view rest = word.substr(slash + 1);
  if (cluster_.pods().find(Symbol(head), std::string(rest))) return Link{"pod", word};
  if (groups_.contains(word)) return Link{"group", word};
  if (head != "node" && head != "pod") return std::nullopt;
  const std::optional<Link> link = link_for(rest, /*is_whole=*/true);
  return link && link->view == head ? link : std::nullopt;
}

void Linker::write(Writer& writer, std::string_view text) const {
  writer.begin_array();
  std::size_t written = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(" ,;()", start), text.size());
    std::string_view word = text.substr(start, end - start);
    if (word.ends_with('.') || word.ends_with(':')) word.remove_suffix(1);
    const std::optional<Link> link = link_for(word, word.size() == text.size());
    if (!link) continue;
    const std::size_t begin = start + word.size() - link->name.size();
    if (begin != written) writer.value(text.substr(written, begin - written));
    writer.object([&] { writer.field("view", link->view).field("name", link->name); });
    written = begin + link->name.size();
  }
  if (written != text.size()) writer.value(text.substr(written));
  writer.end_array();
}

void write_transcript(Writer& writer, std::string_view key, const kube::Cluster& cluster,
                      const std::function<void(Page&)>& show) {
  writer.key(key).begin_array();
  Transcript page(writer, cluster);
  show(page);
  writer.end_array();
}

}  // namespace berth::console
