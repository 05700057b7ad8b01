#pragma once

#include "kube/live/originals.h"
#include "kube/live/writes.h"
#include "kube/scheduler/advice.h"

// How an extender is reached, what it is sent, and what its answers mean. The format is
// k8s.io/kube-scheduler/extender/v1.

namespace berth::kube {

// Throws InputError if a file of its tlsConfig cannot be read.
Access access_to(const Extender& extender);

// For filter and prioritize. `pod` is a UID.
std::string nodes_request(const Extender& extender, const Originals& originals,
                          const std::string& pod, std::span<const Symbol> nodes);
std::string preempt_request(const Extender& extender, const Originals& originals,
                            const std::string& pod, std::span<const Eviction> evictions);
std::string bind_request(const PodRef& pod, const Symbol& node);

// Each of these takes an answer into the advice from which its request was made. If there is none,
// or it is an error or not to be trusted, they throw ServerError and leave the advice alone. The
// message is kube-scheduler's, unless that would be from Go's HTTP client or JSON decoder.
void take_filter_answer(const Extender& extender, const http::Response& answer, Advice& advice);
void take_prioritize_answer(const Extender& extender, const http::Response& answer, Advice& advice);
void take_preempt_answer(const Extender& extender, const http::Response& answer, Advice& advice);
// nullopt if the extender says that it has bound the pod.
std::optional<std::string> bind_error(const Extender& extender, const http::Response& answer);

}  // namespace berth::kube
