#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/admission/quota.h"

namespace berth::kube {

// Does to new pods what the API server's admission does.
class ApiServer {
 public:
  explicit ApiServer(Cluster& cluster);

  // Gives a pod of phase kNew its defaults, priority and overhead, and charges its quotas. Returns
  // the server's message if it is refused. The pod's phase is left to the caller.
  std::optional<std::string> admit(Pod& pod);
  // The same for a copy of a pod that has been admitted, and so has its priority and overhead.
  std::optional<std::string> admit_copy(Pod& pod);

  // Whoever takes an admitted pod away releases it here.
  Quotas& quotas() { return quotas_; }
  // Notes the classes that the admitted pods show to exist. Call it before taking such pods away.
  void learn_from_pods();

 private:
  std::optional<std::string> screen(Pod& pod) const;
  std::optional<std::string> charge(Pod& pod);
  const PriorityClass* priority_class(const Symbol& name);
  const RuntimeClass* runtime_class(const Symbol& name);
  std::optional<std::string> resolve_priority(Pod& pod);
  std::optional<std::string> apply_runtime_class(Pod& pod);

  Cluster& cluster_;
  Quotas quotas_;
  const PriorityClass* default_class_ = nullptr;
  // The classes that the input lacks, but that are built in or that admitted pods show to exist.
  std::map<Symbol, PriorityClass> implied_priorities_;
  std::map<Symbol, RuntimeClass> implied_runtimes_;
  bool learnt_ = false;
  // Without either, screen() skips a look-up for each pod.
  bool any_create_failure_ = false;
  bool any_namespace_deleting_ = false;
  bool any_namespace_selector_ = false;
};

// Why a namespace takes no new objects. nullopt if it does.
std::optional<std::string> refusal_by(const Catalog& catalog, const Symbol& ns);

}  // namespace berth::kube
