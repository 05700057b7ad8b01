#include "kube/input/custom_kinds.h"

#include <fmt/core.h>

#include <algorithm>

#include "document/stream.h"
#include "kube/input/custom_role.h"

namespace berth::kube {
namespace {

constexpr std::string_view kBuiltInKinds =
#include "custom_kinds.yaml.inc"
    ;

CustomKind decode_custom_kind(Value entry) {
  allow_only_keys(entry, {"group", "kind", "parent", "types", "roles"});
  CustomKind kind{.group = std::string(entry.require("group").string()),
                  .name = std::string(entry.require("kind").string())};
  const Value roles = entry.require("roles");
  for (const Value role : roles.items()) check_role_keys(role);
  if (roles.size() != 0) kind.roles.emplace(roles);
  if (const Value parent = entry["parent"]) {
    allow_only_keys(parent, {"kind", "name"});
    kind.parent = CustomKind::Parent{std::string(parent.require("kind").string()),
                                     Expression(parent.require("name"))};
  } else if (kind.roles && !kind.roles->parent_reads().empty()) {
    entry.fail("its roles refer to a parent, but it names none");
  }
  for (const auto& [path, type] : entry["types"].members()) {
    const std::optional<ApiField> field = parse_api_field(type.string());
    if (!field) type.fail(fmt::format("pods and workloads have no type \"{}\"", type.string()));
    kind.types.emplace_back(parse_field_path(path), *field);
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
    if (!kind.roles) continue;
    add_reads(kind, kind.roles->object_reads());
    kind.reads.push_back({{"spec"}, false});
    if (!kind.parent) continue;
    add_reads(kind, kind.parent->name.object_reads());
    const CustomKind* parent = find(kind.group, kind.parent->kind);
    if (parent == nullptr) {
      throw InputError(fmt::format("the table of custom resources lacks {}, the parent of {}",
                                   kind.parent->kind, kind.name));
    }
    add_reads(kinds_[parent - kinds_.data()], kind.roles->parent_reads());
  }
}

}  // namespace berth::kube
