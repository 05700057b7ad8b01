#include "kube/input/custom_resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "kube/input/custom_kinds.h"
#include "kube/input/custom_pods.h"
#include "kube/input/jobs/job_builder.h"
#include "kube/input/jobs/running_jobs.h"
#include "kube/input/recognition.h"

namespace berth::kube {
namespace {

struct CustomObject {
  // Null if the table lacks it.
  const CustomKind* kind = nullptr;
  std::string json;
  Symbol ns;
  std::string reference;
  std::string parent;
  // The reference of its controller, if it has one.
  std::string controller;
  // Whether it has come since its roles were made.
  bool is_fresh = true;
  // Whether its roles also follow from other objects.
  bool borrows = false;
  std::vector<CustomRole> roles;
  // Why berth cannot tell its pods. Empty if it can.
  std::string trouble;
};

std::string controller_reference(Value object, const Symbol& ns) {
  for (const Value owner : field_of(object["metadata"], "ownerReferences").items()) {
    if (!owner["controller"].boolean()) continue;
    return reference_to(owner["kind"].string(), {ns, Symbol(owner["name"].string())});
  }
  return "";
}

CustomRole unsupported_role(Value object, const std::string& why, Decoder& decoder) {
  Workload workload = unsupported_workload(object, why, decoder);
  const Symbol owner = workload.name.name;
  return {.workload = std::move(workload), .owner = owner};
}

void borrow_template(Workload& workload, const Workload& source) {
  workload.pod = source.pod;
  workload.digest = source.digest;
  workload.earlier = source.earlier;
  workload.restarts = source.restarts;
  if (workload.selector.empty()) workload.selector = source.selector;
}

// A role that a new version of the object lacks loses its pods.
void add_former_roles(const CustomObject& object, std::vector<CustomRole>& roles) {
  std::set<Name> names;
  for (const CustomRole& role : roles) names.insert(role.workload.name);
  for (const CustomRole& former : object.roles) {
    if (names.contains(former.workload.name)) continue;
    CustomRole& kept = roles.emplace_back(former);
    if (!object.trouble.empty()) continue;
    kept.workload.replicas = 0;
    kept.is_autoscaled = false;
  }
}

}  // namespace

struct CustomResources::State {
  explicit State(const Symbol& ns) : default_namespace(ns), decoder(ns) {}

  const CustomObject* find(const std::string& reference) const {
    const auto found = positions.find(reference);
    return found != positions.end() ? &objects[found->second] : nullptr;
  }

  void keep(CustomObject object) {
    const auto [place, added] = positions.try_emplace(object.reference, objects.size());
    if (added) objects.emplace_back();
    object.roles = std::move(objects[place->second].roles);
    objects[place->second] = std::move(object);
  }

  std::vector<CustomRole> roles_by_table(const CustomObject& object, const Catalog& catalog) {
    std::vector<CustomRole> roles;
    if (!object.kind->makes_pods()) return roles;
    const CustomObject* parent = find(object.parent);
    JsonParser parser;
    JsonParser roles_parser;
    const Value own = parser.parse(object.json);
    if (object.kind->reader != nullptr) {
      JobBuilder job(own, parent != nullptr ? roles_parser.parse(parent->json) : Value(), catalog,
                     decoder);
      object.kind->reader(job);
      return std::move(job).finish();
    }
    const Value made = roles_parser.parse(
        object.kind->roles->evaluate(object.json, parent != nullptr ? parent->json : "null"));
    for (const Value role : made.items()) {
      roles.push_back(decode_role(role.as_root(), own, decoder));
    }
    return roles;
  }

  // nullopt if it should wait for an object that may still come.
  std::optional<std::vector<CustomRole>> make_roles(CustomObject& object, const Catalog& catalog,
                                                    bool is_last) {
    if (!is_last && !object.parent.empty() && find(object.parent) == nullptr) return std::nullopt;
    JsonParser parser;
    const Value own = parser.parse(object.json);
    std::vector<CustomRole> roles;
    if (object.kind != nullptr) {
      object.trouble.clear();
      try {
        roles = roles_by_table(object, catalog);
      } catch (const InputError& error) {
        object.trouble = error.what();
      }
    }
    for (CustomRole& role : roles) {
      if (!role.template_from) continue;
      object.borrows = true;
      if (const auto* source = catalog.find<Workload>(*role.template_from)) {
        borrow_template(role.workload, *source);
      } else if (is_last) {
        object.trouble = fmt::format("it takes its pod template from {}, which the input lacks",
                                     role.template_from->name.str());
      } else {
        return std::nullopt;
      }
    }
    if (object.trouble.empty()) return roles;
    roles.clear();
    // The pods of a stored object are in the input, and speak for it.
    if (is_new(own) && (object.kind != nullptr || holds_containers(own) || holds_requests(own))) {
      roles.push_back(unsupported_role(own, sentence(object), decoder));
    }
    return roles;
  }

  static std::string sentence(const CustomObject& object) {
    return fmt::format("berth cannot tell what pods {} makes: {}", object.reference,
                       object.trouble);
  }

  Symbol default_namespace;
  Decoder decoder;
  std::shared_ptr<const CustomKinds> kinds;
  // In the order of the input.
  std::vector<CustomObject> objects;
  std::map<std::string, std::size_t> positions;
};

CustomResources::CustomResources(const Symbol& default_namespace)
    : state_(std::make_unique<State>(default_namespace)) {}
CustomResources::CustomResources(CustomResources&&) noexcept = default;
CustomResources& CustomResources::operator=(CustomResources&&) noexcept = default;
CustomResources::~CustomResources() = default;

CustomResources CustomResources::fork() const {
  CustomResources copy(state_->default_namespace);
  copy.state_->kinds = state_->kinds;
  copy.state_->objects = state_->objects;
  copy.state_->positions = state_->positions;
  return copy;
}

void CustomResources::use(std::shared_ptr<const CustomKinds> kinds) {
  state_->kinds = std::move(kinds);
}

void CustomResources::use_table_of(const CustomResources& other) { use(other.state_->kinds); }

const CustomKinds& CustomResources::kinds() const {
  if (!state_->kinds) state_->kinds = CustomKinds::read();
  return *state_->kinds;
}

const CustomKind* CustomResources::kind_of(Value object) const {
  const std::string_view group = api_group(text_of(object["apiVersion"]));
  return is_custom_group(group) ? kinds().find(group, text_of(object["kind"])) : nullptr;
}

const Symbol& CustomResources::default_namespace() const { return state_->default_namespace; }

bool CustomResources::would_replace_unseen(Value object) const {
  const CustomObject* earlier = state_->find(reference_to(object, default_namespace()));
  return earlier != nullptr && earlier->is_fresh;
}

void CustomResources::take(Value object) {
  const CustomKind* kind = kind_of(object);
  if (kind != nullptr ? kind->reads.empty() : !may_make_pods(object)) return;
  // Such as a component of kustomize, which no server ever sees.
  if (kind == nullptr && name_in(object).empty()) return;
  CustomObject taken{.kind = kind,
                     .json = object.json(),
                     .ns = namespace_in(object, default_namespace()),
                     .reference = reference_to(object, default_namespace())};
  if (kind != nullptr && !kind->is_namespaced) {
    taken.reference = reference_to(kind->name, {{}, Symbol(name_in(object))});
  }
  try {
    taken.controller = controller_reference(object, taken.ns);
    if (kind == nullptr) {
      taken.trouble = fmt::format("{} is a kind that it does not know. --custom-resources adds one",
                                  object["kind"].string());
    } else if (kind->parent) {
      JsonParser parser;
      const CustomKind* above =
          kinds().find(kind->group, parser.parse(kind->parent->kind.evaluate(taken.json)).string());
      const Value name = parser.parse(kind->parent->name.evaluate(taken.json));
      if (name && above != nullptr) {
        taken.parent = reference_to(
            above->name, {above->is_namespaced ? taken.ns : Symbol(), Symbol(name.string())});
      }
      taken.borrows = true;
    }
    // The labels of a JobSet's pods depend on the PriorityClasses.
    taken.borrows |= kind != nullptr && kind->reader != nullptr &&
                     taken.json.find("priorityClassName") != std::string::npos;
    // A fault in a manifest is reported now, while its file and line are known.
    if (kind != nullptr && is_new(object)) state_->roles_by_table(taken, Catalog());
  } catch (const MissingParent&) {
    taken.borrows = true;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}, read as a workload: {}", taken.reference, error.what()));
  }
  state_->keep(std::move(taken));
}

std::vector<Workload> CustomResources::workloads(const Catalog& catalog, bool is_last,
                                                 bool with_repeated) {
  std::vector<Workload> changed;
  for (CustomObject& object : state_->objects) {
    if (!object.is_fresh && !object.borrows) continue;
    // The table's account of an object covers those that its operator makes for it.
    const CustomObject* controller = state_->find(object.controller);
    if (controller != nullptr && controller != &object && controller->kind != nullptr) {
      object.trouble.clear();
      continue;
    }
    std::optional<std::vector<CustomRole>> roles = state_->make_roles(object, catalog, is_last);
    if (!roles) continue;
    add_former_roles(object, *roles);
    std::map<Name, const Workload*> before;
    for (const CustomRole& role : object.roles) before[role.workload.name] = &role.workload;
    for (const CustomRole& role : *roles) {
      const Workload* known = before[role.workload.name];
      if (known == nullptr || *known != role.workload || (with_repeated && object.is_fresh)) {
        changed.push_back(role.workload);
      }
    }
    object.roles = std::move(*roles);
    object.is_fresh = false;
  }
  return changed;
}

std::vector<Unchecked> CustomResources::finish(Inventory& inventory) {
  std::vector<Unchecked> gaps;
  std::vector<CustomRole> roles;
  for (CustomObject& object : state_->objects) {
    if (!object.trouble.empty()) {
      gaps.push_back({Unchecked::Kind::kCustomResource, object.reference, State::sentence(object)});
    }
    std::ranges::move(object.roles, std::back_inserter(roles));
  }
  std::vector<std::int64_t> running = join_running_pods(roles, inventory);
  discount_running_jobs(roles, inventory, running);
  std::set<std::pair<std::string, std::string>> said;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const Workload& workload = *inventory.catalog.find<Workload>(roles[i].workload.key());
    const bool is_changed = !workload.observed || workload.earlier;
    const auto note = [&](const std::string& why) {
      if (why.empty() || !said.emplace(workload.reference(), why).second) return;
      gaps.push_back({Unchecked::Kind::kApproximate, workload.reference(),
                      fmt::format("{} is approximate: {}", workload.reference(), why)});
    };
    if (is_changed || running[i] < (roles[i].runs_once() ? roles[i].workload : workload).replicas) {
      note(roles[i].approximate);
    }
    if (is_changed && running[i] != 0) note(roles[i].approximate_update);
  }
  return gaps;
}

}  // namespace berth::kube
