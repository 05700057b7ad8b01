#include "kube/client/proxy.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace berth::kube {
namespace {

TEST(Proxy, IsChosenFromTheEnvironmentAsGoDoes) {
  for (const char* name : {"https_proxy", "http_proxy", "HTTP_PROXY", "no_proxy"}) unsetenv(name);
  setenv("HTTPS_PROXY", "socks5://gate:1080", 1);
  setenv("NO_PROXY", "a.test, .b.test,*.c.test,d.test:6443,10.0.0.0/9,192.0.2.1,fd00::/8,x/y", 1);
  for (const std::string host :
       {"localhost:1", "127.8.0.1", "[::1]:6443", "a.test", "API.a.test:1", "api.b.test",
        "api.c.test", "d.test:6443/prefix", "10.127.0.1", "192.0.2.1:6443", "[fd12::1]"}) {
    EXPECT_EQ(proxy_for("https://" + host), "") << host;
  }
  for (const std::string host :
       {"nota.test", "b.test", "c.test", "d.test", "10.128.0.1", "192.0.2.10", "[fe80::1]:1"}) {
    EXPECT_EQ(proxy_for("https://" + host), "socks5h://gate:1080") << host;
  }
  EXPECT_EQ(proxy_for("http://plain.test"), "");
  EXPECT_EQ(proxy_for("https://a.test", "http://own:3128"), "http://own:3128");
  unsetenv("HTTPS_PROXY");
  unsetenv("NO_PROXY");
}

}  // namespace
}  // namespace berth::kube
