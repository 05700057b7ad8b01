#include "kube/rules/request_cut.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

// A request is a whole number of steps, and means nothing below the least.
struct RequestScale {
  Amount step = 1;
  Amount least = 1;
};

RequestScale request_scale(const ResourceName& resource) {
  constexpr Amount kMebibyte = 1 << 20;
  if (resource == kCpu) return {1, 10};
  if (resource.is_built_in()) return {kMebibyte, 16 * kMebibyte};
  if (!is_huge_pages(resource)) return {};
  const std::optional<Quantity> page =
      Quantity::parse(std::string_view(resource.str()).substr(resource.str().find('-') + 1));
  const Amount bytes = page ? std::max<Amount>(page->units(), 1) : 1;
  return {bytes, bytes};
}

// Sets requests of one resource, and with each the limit that must follow it.
class RequestSetter {
 public:
  RequestSetter(const ResourceName& resource, const Catalog& catalog, const Symbol& ns)
      : resource_(resource), scale_(request_scale(resource)) {
    for (const auto& [name, range] : catalog.in<LimitRange>(ns)) {
      for (const LimitRange::Item& item : range.items) {
        if (const Quantity* ratio = item.max_ratio.find(resource)) {
          ratio_ = std::min(ratio_.value_or(ratio->millis()), ratio->millis());
        }
      }
    }
  }

  Amount request_in(const Resources& resources) const {
    return to_amount(resource_, resources.requests[resource_]);
  }

  // Lowers the chosen containers to the highest common cap at which they and those that they run
  // beside ask for no more than `most`.
  bool cap(PodSpec& spec, bool init_containers, Amount most) const {
    const auto capped = [&](Amount cap) {
      PodSpec copy = spec;
      for (Container& container : copy.containers) {
        const bool is_init = container.role == Container::Role::kInit;
        if (is_init == init_containers && !container.injected) lower(container.resources, cap);
      }
      return copy;
    };
    const auto is_enough = [&](PodSpec copy) {
      if (!init_containers) {
        std::erase_if(copy.containers,
                      [](const Container& each) { return each.role == Container::Role::kInit; });
      }
      return to_amount(resource_, container_requests(copy)[resource_]) <= most;
    };
    if (is_enough(spec)) return true;
    Amount low = scale_.least / scale_.step;
    Amount high = most / scale_.step;
    if (!is_enough(capped(low * scale_.step))) return false;
    while (low < high) {
      const Amount middle = high - (high - low) / 2;
      if (is_enough(capped(middle * scale_.step))) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    spec = capped(low * scale_.step);
    return true;
  }

  void lower(Resources& resources, Amount cap) const {
    if (request_in(resources) <= cap) return;
    resources.requests.at(resource_) = quantity(cap);
    if (!resources.limits.has(resource_)) return;
    Quantity& limit = resources.limits.at(resource_);
    if (is_extended(resource_) || is_huge_pages(resource_)) {
      limit = quantity(cap);
    } else if (ratio_) {
      limit = std::min(limit, quantity(rounded_down(saturated(Sum{cap} * *ratio_ / 1000))));
    }
  }

  // 0 if that is too little to ask for.
  Amount rounded_down(Amount amount) const {
    return amount < scale_.least ? 0 : amount - amount % scale_.step;
  }

  // "3750m instead of 4 in container main".
  void describe(const Resources& before, const Resources& after, const std::string& where,
                std::vector<std::string>& texts) const {
    if (request_in(before) == request_in(after)) return;
    std::string text =
        fmt::format("{} instead of {} in {}", spell(after.requests), spell(before.requests), where);
    if (before.limits[resource_] != after.limits[resource_]) {
      text += fmt::format(", with a limit of {}", spell(after.limits));
    }
    texts.push_back(std::move(text));
  }

 private:
  Quantity quantity(Amount amount) const {
    return resource_ == kCpu ? Quantity::from_millis(amount) : Quantity::from_units(amount);
  }
  std::string spell(const ResourceList& list) const {
    return spell_amount(resource_, to_amount(resource_, list[resource_]));
  }

  ResourceName resource_;
  RequestScale scale_;
  // The LimitRanges' most for limit over request, in thousandths.
  std::optional<Amount> ratio_;
};

}  // namespace

bool cut_request(Cure& cure, const ResourceName& resource, Amount most, const Catalog& catalog) {
  if (cure.pod.footprint().requests[resource] <= most) return true;
  if (most <= 0) return false;
  const RequestSetter setter(resource, catalog, cure.pod.ns);
  PodSpec spec = *cure.pod.spec;
  Amount own = most - to_amount(resource, (*spec.overhead)[resource]);
  if (setter.rounded_down(own) == 0) return false;
  if (spec.pod_level->requests.has(resource)) {
    own = setter.rounded_down(own);
    spec.pod_level = edited(spec.pod_level, [&](Resources& whole) { setter.lower(whole, own); });
  }
  if (!setter.cap(spec, /*init_containers=*/false, own) ||
      !setter.cap(spec, /*init_containers=*/true, own)) {
    return false;
  }

  const PodSpec& stated = *cure.stated;
  std::vector<std::string> texts;
  setter.describe(*stated.pod_level, *spec.pod_level, "the pod's own resources", texts);
  for (const Container& container : spec.containers) {
    const auto before = std::ranges::find(stated.containers, container.name, &Container::name);
    if (before == stated.containers.end()) continue;
    const bool is_app = container.role == Container::Role::kApp;
    setter.describe(before->resources, container.resources,
                    (is_app ? "container " : "init container ") + container.name.str(), texts);
  }
  cure.pod.spec = seal(std::move(spec));
  const auto was = static_cast<double>(std::max<Amount>(stated.footprint.requests[resource], 1));
  const auto now = static_cast<double>(cure.pod.footprint().requests[resource]);
  // With less cpu a program is slower. With fewer devices it must be set up anew.
  cure.set("request " + resource.str(),
           fmt::format("request {} {}", resource.str(), join(texts, " and ")),
           1 - now / was + (resource.is_built_in() ? 0 : distance::kSerious));
  return true;
}

}  // namespace berth::kube
