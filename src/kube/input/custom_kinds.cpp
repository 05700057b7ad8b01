#include "kube/input/custom_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "document/stream.h"
#include "kube/input/allowed_keys.h"
#include "kube/input/jobs/job_readers.h"

namespace berth::kube {
namespace {

constexpr std::string_view kBuiltInKinds =
#include "custom_kinds.yaml.inc"
    ;

auto find_job_reader(Value name) {
  constexpr auto kReaders =
      std::to_array({read_job_set, read_train_job, read_leader_worker_set, read_pytorch_job,
                     read_mpi_job, read_ray_cluster, read_ray_job, read_volcano_job});
  return kReaders[decode_choice(name, {"JobSet", "TrainJob", "LeaderWorkerSet", "PyTorchJob",
                                       "MPIJob", "RayCluster", "RayJob", "VolcanoJob"})];
}

CustomKind decode_custom_kind(Value entry) {
  allow_only_keys(entry,
                  {"group", "kind", "namespaced", "parent", "types", "roles", "reader", "reads"});
  CustomKind kind{.group = std::string(entry.require("group").string()),
                  .name = std::string(entry.require("kind").string()),
                  .is_namespaced = entry["namespaced"].boolean(true)};
  if (const Value reader = entry["reader"]) kind.reader = find_job_reader(reader);
  for (const Value path : entry["reads"].items()) {
    kind.reads.push_back({parse_field_path(path.string())});
  }
  const Value roles = kind.reader != nullptr ? entry["roles"] : entry.require("roles");
  for (const Value role : roles.items()) check_role_keys(role);
  if (roles.size() != 0) kind.roles.emplace(roles);
  if (const Value parent = entry["parent"]) {
    allow_only_keys(parent, {"kind", "name"});
    kind.parent =
        CustomKind::Parent{Expression(parent.require("kind")), Expression(parent.require("name"))};
  } else if (kind.roles && !kind.roles->parent_reads().empty()) {
    entry.fail("its roles refer to a parent, but it names none");
  }
  for (const auto& [path, type] : entry["types"].members()) {
    const std::optional<ApiField> field = parse_api_field(type.string());
    if (!field) type.fail(fmt::format("pods and workloads have no type \"{}\"", type.string()));
    kind.types.emplace_back(parse_field_path(path), *field);
    if (kind.reader != nullptr) kind.reads.push_back({kind.types.back().first});
  }
  return kind;
}

}  // namespace

std::shared_ptr<const CustomKinds> CustomKinds::read(std::span<const std::string> files) {
  auto kinds = std::make_shared<CustomKinds>();
  StringSource built_in(kBuiltInKinds);
  read_documents(built_in, [&](const Piece& piece) { kinds->add(piece.value); });
  for (const std::string& path : files) read_file(path, [&](Value table) { kinds->add(table); });
  kinds->gather_reads();
  return kinds;
}

const CustomKind* CustomKinds::find(std::string_view group, std::string_view name) const {
  const auto found = std::ranges::find_if(
      kinds_, [&](const CustomKind& kind) { return kind.name == name && kind.group == group; });
  return found != kinds_.end() ? &*found : nullptr;
}

void CustomKinds::add(Value table) {
  allow_only_keys(table, {"anchors", "kinds"});
  for (const Value entry : table.require("kinds").items()) {
    CustomKind kind = decode_custom_kind(entry);
    std::erase_if(kinds_, [&](const CustomKind& earlier) {
      return earlier.name == kind.name && earlier.group == kind.group;
    });
    kinds_.push_back(std::move(kind));
  }
}

void CustomKinds::gather_reads() {
  const auto add_reads = [](CustomKind& kind, const std::vector<FieldRead>& reads) {
    kind.reads.insert(kind.reads.end(), reads.begin(), reads.end());
  };
  for (CustomKind& kind : kinds_) {
    if (!kind.makes_pods()) continue;
    if (kind.roles) add_reads(kind, kind.roles->object_reads());
    kind.reads.push_back({{"spec"}, false});
    if (!kind.parent) continue;
    add_reads(kind, kind.parent->kind.object_reads());
    add_reads(kind, kind.parent->name.object_reads());
    if (!kind.roles) continue;
    JsonParser parser;
    const std::string_view named = parser.parse(kind.parent->kind.evaluate("{}")).string();
    const CustomKind* parent = find(kind.group, named);
    if (parent == nullptr) {
      throw InputError(fmt::format("the table of custom resources lacks {}, the parent of {}",
                                   named, kind.name));
    }
    add_reads(kinds_[parent - kinds_.data()], kind.roles->parent_reads());
  }
}

}  // namespace berth::kube
