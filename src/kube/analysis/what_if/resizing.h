#pragma once

#include <set>

#include "kube/analysis/usage.h"

namespace berth::kube::what_if {

// Works out the requests that one workload's usage calls for.
class Resizing {
 public:
  // `margin` is in percent. An autoscaler goes by the requests of the `autoscaled` resources. The
  // books and the usage must outlive it.
  Resizing(const Catalog& catalog, const Symbol& ns, const WorkloadUsage& usage, double margin,
           std::set<Symbol> autoscaled)
      : catalog_(catalog),
        ns_(ns),
        usage_(usage),
        margin_(margin),
        autoscaled_(std::move(autoscaled)) {}

  // With those requests, in each container that has a sample. Memory is never below the peak.
  Interned<PodSpec> resized(const Interned<PodSpec>& spec);
  // What has kept any request so far from being just usage plus the margin, and what else changes.
  const std::set<std::string>& notes() const { return notes_; }

 private:
  Amounts peak_of(const PodSpec& spec, const Container& container) const;
  Amount floor_of(const ResourceName& resource, const Resources& stated) const;
  void resize(const ResourceName& resource, Amount peak, Resources& stated);

  const Catalog& catalog_;
  Symbol ns_;
  const WorkloadUsage& usage_;
  double margin_;
  std::set<Symbol> autoscaled_;
  std::vector<std::pair<Interned<PodSpec>, Interned<PodSpec>>> known_;
  std::set<std::string> notes_;
};

}  // namespace berth::kube::what_if
