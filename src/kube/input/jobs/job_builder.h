#pragma once

#include <functional>

#include "kube/input/custom_role.h"

namespace berth::kube {

// Makes the roles of one training job, for the reader of its kind.
class JobBuilder {
 public:
  // Pods that come from one template.
  struct Pods {
    // What follows the job's name in the name of the role.
    std::string name;
    Value pod_template;
    std::int64_t count = 1;
    // Those by which the operator knows these pods, the most telling first. The others it only
    // adds.
    std::vector<std::pair<std::string, std::string>> selector;
    std::vector<std::pair<std::string, std::string>> labels;
    // Labels whose value is the pod's ordinal.
    std::vector<std::string> index_labels;
    // What else the operator writes into the template, as JSON.
    std::vector<std::string> patches;
    // If not set, the pods' names start with that of the role.
    std::string stem;
    std::int64_t first_ordinal = 0;
    bool is_numbered = true;
    // The spec of the Job that runs them, if one does. That Job has the role's name.
    Value job_spec;
    // They serve until they are deleted, and a StatefulSet rolls them out.
    bool is_serving = false;
    Value claim_templates;
  };

  // All of these must outlive it. `parent` is null unless the kind has one and the input has it.
  JobBuilder(Value object, Value parent, const Catalog& catalog, Decoder& decoder);

  Value object() const { return object_; }
  Value parent() const { return parent_; }
  const Catalog& catalog() const { return catalog_; }
  const std::string& name() const { return name_.name.str(); }
  const Symbol& ns() const { return name_.ns; }

  // These bear on the roles that are added afterwards.
  void suspend_if(bool is_suspended) { is_suspended_ |= is_suspended; }
  // An eviction does not count against a Job's backoffLimit, as the operator starts it again.
  void restart_on_failure() { restarts_ = true; }

  // The role lasts until the next call. Throws InputError.
  CustomRole& add(const Pods& pods);
  std::span<CustomRole> roles() { return roles_; }
  // What berth does not know of the pods.
  void approximate(std::string what);
  // Calls approximate() for each field that is not among those known to the reader, as a later
  // release of the operator may have it.
  void know_only(Value fields, std::initializer_list<std::string_view> known);

  // The dialect of the gang scheduler that the roles name, if they name one.
  std::optional<GroupDialect> gang_scheduler() const;
  // Makes one group of the roles' pods, as the operator or the scheduler would. A template that
  // names a group keeps it.
  static void form_group(std::span<CustomRole> roles, GroupDialect dialect, std::string_view name,
                         const GroupRules& rules);
  // The rules that a group of this job has in the dialect, if the job says no more.
  GroupRules plain_rules(GroupDialect dialect) const;
  // If a template asks Kueue for a topology, Kueue admits the other roles along with it.
  static void extend_kueue_group(std::span<CustomRole> roles);

  std::vector<CustomRole> finish() &&;

 private:
  std::string template_for(const Pods& pods) const;

  Value object_;
  Value parent_;
  const Catalog& catalog_;
  Decoder& decoder_;
  Name name_;
  bool is_suspended_ = false;
  bool restarts_ = false;
  std::int64_t pods_ = 0;
  std::vector<std::string> approximate_;
  std::vector<CustomRole> roles_;
};

// Changes what the role's pods say of their group, if they are in one.
void edit_membership(CustomRole& role, const std::function<void(Membership&)>& edit);

// For a template: its pods have a domain of the level to themselves, which they share with the
// pods that have the same value of the label. Only the pods that match `rivals` are kept out.
void make_exclusive(CustomRole& role, const Symbol& level, const Symbol& label,
                    Selector rivals = {});

// The SHA-1 of "FIRST/SECOND" in hexadecimal, which operators use as a label's value.
std::string hashed_key(std::string_view first, std::string_view second);

// Whether one of the conditions by which operators end a job holds.
bool has_final_condition(Value object);

}  // namespace berth::kube
