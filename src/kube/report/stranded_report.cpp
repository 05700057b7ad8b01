#include "kube/report/stranded_report.h"

#include <fmt/core.h>

#include <cmath>

namespace berth::kube {
namespace {

// To a hundredth.
std::string as_gpus(std::int64_t thousandths) {
  return fmt::format("{}", std::round(static_cast<double>(thousandths) / 10) / 100);
}

}  // namespace

void write_stranded_gpus(Writer& writer, const StrandedGpus& gpus) {
  if (gpus.total == 0) return;
  writer.key("milliGpus").object([&] {
    writer.field("total", gpus.total).field("free", gpus.free).field("stranded", gpus.stranded);
    writer.array("shapes", gpus.shapes, [&](const StrandedGpus::Shape& shape) {
      writer.object([&] {
        writer.field("gpus", shape.ask.count).field("share", shape.ask.share);
        writer.field("cpu", shape.ask.cpu).field("memory", shape.ask.memory);
        writer.field("pods", shape.pods)
            .field("more", shape.more)
            .field("stranded", shape.stranded);
      });
    });
  });
}

void show_stranded_gpus(Page& page, const StrandedGpus& gpus, bool wide) {
  constexpr std::size_t kMostShapes = 5;
  if (gpus.total == 0) return;
  page.heading("Stranded GPUs");
  page.paragraph(
      fmt::format("Of {} GPUs, {} are free. {}", as_gpus(gpus.total), as_gpus(gpus.free),
                  gpus.shapes.empty()
                      ? "No pod asks for any, so none counts as stranded."
                      : fmt::format("A typical pod of this cluster cannot use {} of them.",
                                    as_gpus(gpus.stranded))),
      gpus.stranded == 0 ? Tone::kPlain : Tone::kWarning);
  Table table{{">GPUS", ">CPU", ">MEMORY", ">PODS", ">MORE THAT FIT", ">STRANDED FOR THEM"}};
  for (const auto& [ask, pods, more, stranded] : gpus.shapes) {
    if (!wide && table.rows.size() == kMostShapes) break;
    table.add({as_gpus(ask.in_all()), describe_amount(kCpu, ask.cpu),
               describe_amount(kMemory, ask.memory), std::to_string(pods), std::to_string(more),
               as_gpus(stranded)});
  }
  if (!table.rows.empty()) page.table(table);
}

}  // namespace berth::kube
