#pragma once

#include <string>
#include <string_view>

namespace berth::kube {

// The proxy through which kubectl would reach the server, as a URL for curl. Empty for none.
// `proxy_url` is the kubeconfig's, if it has one.
std::string proxy_for(std::string_view server, std::string_view proxy_url = "");

}  // namespace berth::kube
