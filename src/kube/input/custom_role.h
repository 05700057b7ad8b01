#pragma once

#include <string>

#include "kube/model/decode.h"

namespace berth::kube {

// The pods of a custom resource that are all alike.
struct CustomRole {
  Workload workload;
  // The custom resource's name, which the workload's starts with.
  Symbol owner;
  // What a running pod of it matches, besides the workload's selector.
  Selector only_pods;
  // The key of the workload whose pod template it borrows, if it does.
  std::optional<Name> template_from;
  bool is_autoscaled = false;
  // What berth does not know of its pods, and of how they are replaced. Empty if nothing.
  std::string approximate;
  std::string approximate_update;

  // Of a training job: a label that its pods have and few others do, and whether the operator runs
  // them by a Job of the workload's name.
  Labels::Label telling_label;
  bool has_own_job = false;

  bool runs_once() const { return !workload.role.empty() && workload.kind == WorkloadKind::kJob; }
};

// An object cannot be read without another, which may still come.
class MissingParent : public InputError {
 public:
  using InputError::InputError;
};

// `role` is what an entry of the table has made of `object`. Throws InputError.
CustomRole decode_role(Value role, Value object, Decoder& decoder);

// A workload whose one pod stands for those that berth cannot tell.
Workload unsupported_workload(Value object, const std::string& why, Decoder& decoder);

// Throws FieldError.
void check_role_keys(Value role);

}  // namespace berth::kube
