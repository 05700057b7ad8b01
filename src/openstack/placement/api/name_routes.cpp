
#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/placement/api/bodies.h"
#include "openstack/placement/api/handlers.h"
#include "openstack/placement/api/parameters.h"
#include "openstack/placement/cloud/names.h"

namespace berth::placement {
namespace {

constexpr Vocabulary kClasses = Vocabulary::kResourceClasses;
constexpr Vocabulary kTraits = Vocabulary::kTraits;

std::string class_path(const Symbol& name) { return "/resource_classes/" + name.str(); }

Writer& write_class(Writer& out, const Call& call, const Symbol& name) {
  out.begin_object().field("name", name.str()).key("links").begin_array();
  out.begin_object().field("rel", "self").field("href", call.link(class_path(name))).end_object();
  return out.end_array().end_object();
}

Symbol class_in_path(const Call& call, const Cloud& cloud) {
  Symbol name(call.arguments[0]);
  if (const auto fault = unknown_class_fault(cloud, {{name, 0}})) {
    throw Refusal(404, *fault).without_vary();
  }
  return name;
}

Symbol trait_in_path(const Call& call, const Cloud& cloud) {
  Symbol name(call.arguments[0]);
  if (const auto fault = unknown_trait_fault(cloud, {.required = {{name}}})) {
    throw Refusal(404, *fault);
  }
  return name;
}

Symbol decode_class_name(Value body) {
  return Symbol(
      Field(body).properties({"name"})["name"].text(0, kLongestName, &kCustomNamePattern));
}

// 201 if it is new, and otherwise 204.
http::Response ensure(Draft& draft, Vocabulary vocabulary, const Symbol& name) {
  if (draft.cloud().knows(vocabulary, name)) return no_content();
  draft.set_name(vocabulary, name, true);
  return {201};
}

std::function<bool(std::string_view)> decode_name_filter(std::optional<std::string_view> filter) {
  if (filter && filter->find(':') == filter->npos) {
    throw refusal(400,
                  "Badly formatted name parameter. Expected name query string parameter in form: "
                  "?name=[in|startswith]:[name1,name2|prefix]. Got: \"{}\"",
                  *filter);
  }
  const std::string_view operand = filter ? filter->substr(filter->find(':') + 1) : "";
  if (filter && filter->starts_with("in:")) {
    const std::vector<std::string_view> listed = split(operand, ",");
    return [names = std::set(listed.begin(), listed.end())](std::string_view name) {
      return names.contains(name);
    };
  }
  // Placement ignores an operator that it does not know.
  const std::string_view prefix = filter && filter->starts_with("startswith:") ? operand : "";
  return [prefix](std::string_view name) { return name.starts_with(prefix); };
}

}  // namespace

std::optional<std::string> unknown_class_fault(const Cloud& cloud, const Resources& resources) {
  for (const auto& [name, amount] : resources) {
    if (!cloud.knows(kClasses, name)) return fmt::format("No such resource class {}.", name.str());
  }
  return std::nullopt;
}

std::optional<std::string> unknown_trait_fault(const Cloud& cloud,
                                               const Condition<Symbol>& traits) {
  // A newer Nova may forbid a trait, or offer it as one choice, before any provider has reported
  // it. Such a query has candidates, and must get them.
  const auto is_unknown = [&](const Symbol& name, bool needed) {
    return !cloud.knows(kTraits, name) && (needed || !may_be_newer_trait(name.str()));
  };
  const auto fault = [](const Symbol& name) {
    return fmt::format("No such trait(s): {}.", name.str());
  };
  for (const std::set<Symbol>& choice : traits.required) {
    for (const Symbol& name : choice) {
      if (is_unknown(name, choice.size() == 1)) return fault(name);
    }
  }
  for (const Symbol& name : traits.forbidden) {
    if (is_unknown(name, false)) return fault(name);
  }
  return std::nullopt;
}

http::Response list_resource_classes(Call& call, const Cloud& cloud) {
  Writer out;
  out.begin_object().array("resource_classes", cloud.names(kClasses),
                           [&](const Symbol& name) { write_class(out, call, name); });
  return call.answer(out.end_object());
}

http::Response show_resource_class(Call& call, const Cloud& cloud) {
  Writer out;
  return call.answer(write_class(out, call, class_in_path(call, cloud)));
}

http::Response create_resource_class(Call& call, Draft& draft) {
  const Symbol name = decode_class_name(call.json());
  http::Response response = ensure(draft, kClasses, name);
  if (response.status != 201) {
    throw refusal(409, "Conflicting resource class already exists: {}", name.str());
  }
  call.locate(response, class_path(name));
  return response;
}

http::Response rename_resource_class(Call& call, Draft& draft) {
  const Symbol to = decode_class_name(call.json());
  const Symbol from = class_in_path(call, draft.cloud());
  if (!is_custom(from.str())) {
    throw refusal(400, "Cannot update standard resource class {}", from.str());
  }
  if (to != from) {
    if (draft.cloud().knows(kClasses, to)) {
      throw refusal(409, "Resource class already exists: {}", to.str());
    }
    draft.rename_resource_class(from, to);
  }
  Writer out;
  return json_response(write_class(out, call, to).take());
}

http::Response ensure_resource_class(Call& call, Draft& draft) {
  // The name in the path is judged as if it had come in a body.
  JsonParser parser;
  const Symbol name = decode_class_name(
      parser.parse(Writer().begin_object().field("name", call.arguments[0]).end_object().take()));
  http::Response response = ensure(draft, kClasses, name);
  call.locate(response, class_path(name));
  return response;
}

http::Response delete_resource_class(Call& call, Draft& draft) {
  const Symbol name = class_in_path(call, draft.cloud());
  if (!is_custom(name.str())) {
    throw refusal(400, "Error in delete resource class: Cannot delete standard resource class {}.",
                  name.str());
  }
  if (!draft.cloud().with_inventory(name).empty()) {
    throw refusal(
        409,
        "Error in delete resource class: Cannot delete resource class {}. Class is in use "
        "in inventory.",
        name.str());
  }
  draft.set_name(kClasses, name, false);
  return no_content();
}

http::Response list_traits(Call& call, const Cloud& cloud) {
  const Parameters parameters(
      call, [](std::string_view name) { return name == "name" || name == "associated"; });
  const auto wanted = decode_name_filter(parameters.last("name"));
  std::optional<bool> associated;
  if (const auto written = parameters.last("associated")) {
    const std::string word = openstack::lower_case(*written);
    if (word != "true" && word != "false") {
      throw refusal(400, R"(The query parameter "associated" only accepts "true" or "false")");
    }
    associated = word == "true";
  }
  Writer out;
  out.begin_object().array("traits", cloud.names(kTraits), [&](const Symbol& name) {
    if (wanted(name.str()) && associated != cloud.with_trait(name).empty()) out.value(name.str());
  });
  return call.answer(out.end_object());
}

http::Response show_trait(Call& call, const Cloud& cloud) {
  trait_in_path(call, cloud);
  http::Response response = no_content();
  call.stamp(response, call.now);
  return response;
}

http::Response ensure_trait(Call& call, Draft& draft) {
  const std::string& name = call.arguments[0];
  // Nova creates every trait that it is about to report and cannot find, standard or not.
  if (!(is_custom(name) || may_be_newer_trait(name)) || name.size() > kLongestName) {
    throw refusal(
        400,
        "The trait is invalid. A valid trait must be no longer than 255 characters, start "
        R"(with the prefix "CUSTOM_" and use following characters: "A"-"Z", "0"-"9" and "_")");
  }
  http::Response response = ensure(draft, kTraits, Symbol(name));
  call.locate(response, "/traits/" + name);
  call.stamp(response, call.now);
  return response;
}

http::Response delete_trait(Call& call, Draft& draft) {
  const Symbol name = trait_in_path(call, draft.cloud());
  if (!is_custom(name.str())) throw refusal(400, "Cannot delete standard trait {}.", name.str());
  if (!draft.cloud().with_trait(name).empty()) {
    throw refusal(409, "The trait {} is in use by a resource provider.", name.str());
  }
  draft.set_name(kTraits, name, false);
  return no_content();
}

}  // namespace berth::placement
