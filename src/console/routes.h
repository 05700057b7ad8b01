#pragma once

#include "console/answers.h"
#include "console/trial.h"
#include "http/message.h"

// Which question each path under api/ stands for, and where its arguments are.

namespace berth::console {

// What a route has to go by. These throw InputError.
struct Call {
  const http::Request& request;

  std::optional<std::string> parameter(std::string_view name) const;
  // The parameter `name`, which must be there.
  std::string name() const;
  // As on the command line, a flag may be given as true or false.
  bool has(std::string_view flag) const;
};

struct Route {
  std::string_view question;
  void (*answer)(Answers&, Writer&, const Call&);
  // Whether it depends on nothing but the edition, and is worth keeping.
  bool kept = false;
};

struct TrialRoute {
  std::string_view question;
  void (*answer)(Trial&, Writer&, const Call&);
  std::string_view method = "GET";
};

// Null if there is none.
const Route* find_route(std::string_view question);
const TrialRoute* find_trial_route(std::string_view question);

}  // namespace berth::console
