#include "kube/input/openshift_template.h"

#include <fmt/core.h>

#include <map>

#include "document/cutting.h"
#include "document/writer.h"
#include "kube/input/recognition.h"

namespace berth::kube {
namespace {

[[noreturn]] void refuse_template(std::string_view why) {
  throw InputError(
      fmt::format("this Template {}. Run `oc process --local -f TEMPLATE -p NAME=VALUE | berth "
                  "COMMAND -f CLUSTER -f -` instead",
                  why));
}

class TemplateFiller {
 public:
  explicit TemplateFiller(Value parameters) {
    for (const Value parameter : parameters.items()) {
      const std::string_view name = parameter.require("name").string();
      const Value stated = parameter["value"];
      std::string value =
          stated.is(Value::Type::kString) || !stated ? std::string(stated.string()) : stated.json();
      // What OpenShift draws at random is a password or the like.
      if (value.empty() && parameter["generate"]) value = "generated";
      if (value.empty() && parameter["required"].boolean()) {
        refuse_template(fmt::format("has no default for its required parameter {}", name));
      }
      values_[name] = std::move(value);
    }
  }

  std::string run(Value objects) && {
    write(objects);
    return writer_.take();
  }

 private:
  void write(Value value) {
    if (value.is(Value::Type::kObject)) {
      writer_.begin_object();
      for (const auto& [key, child] : value.members()) {
        writer_.key(filled(key));
        write(child);
      }
      writer_.end_object();
    } else if (value.is(Value::Type::kArray)) {
      writer_.begin_array();
      for (const Value item : value.items()) write(item);
      writer_.end_array();
    } else if (value.is(Value::Type::kString)) {
      write_text(value.string());
    } else {
      writer_.value(value);
    }
  }

  // "${{NAME}}" stands for JSON, or for text if the value is no JSON.
  void write_text(std::string_view text) {
    const bool is_json = text.starts_with("${{") && text.ends_with("}}");
    const std::string* value = is_json ? use(text.substr(3, text.size() - 5)) : nullptr;
    if (value == nullptr) {
      writer_.value(filled(text));
      return;
    }
    try {
      writer_.value(parser_.parse(*value));
    } catch (const SyntaxError&) {
      writer_.value(*value);
    }
  }

  // What names no parameter stays, such as a shell's variable.
  std::string filled(std::string_view text) {
    std::string result;
    for (std::size_t open = text.find("${"); open != text.npos; open = text.find("${")) {
      result += text.substr(0, open);
      text.remove_prefix(open + 2);
      const std::size_t length = text.find_first_of("}$");
      const bool is_closed = length != text.npos && text[length] == '}';
      if (const std::string* value = is_closed ? use(text.substr(0, length)) : nullptr) {
        result += *value;
        text.remove_prefix(length + 1);
      } else {
        result += "${";
      }
    }
    return result += text;
  }

  // The parameter's value, or null.
  const std::string* use(std::string_view name) {
    const auto found = values_.find(name);
    if (found == values_.end()) return nullptr;
    filled_bytes_ += found->second.size();
    if (filled_bytes_ > kMaxPieceBytes) {
      throw InputError(fmt::format("the Template's parameters grow past the limit of {} MiB",
                                   kMaxPieceBytes >> 20));
    }
    return &found->second;
  }

  std::map<std::string_view, std::string> values_;
  std::size_t filled_bytes_ = 0;
  Writer writer_;
  JsonParser parser_;
};

}  // namespace

std::string process_template(Value object) {
  std::string json = TemplateFiller(object["parameters"]).run(object["objects"]);
  JsonParser parser;
  for (const Value item : parser.parse(json).items()) {
    const std::string_view name = text_of(field_of(field_of(item, "metadata"), "name"));
    if (name.find("${") != std::string_view::npos) {
      refuse_template(fmt::format("does not declare the parameter in the name \"{}\"", name));
    }
  }
  return json;
}

}  // namespace berth::kube
