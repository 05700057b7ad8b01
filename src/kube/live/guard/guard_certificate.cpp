#include "kube/live/guard/guard_certificate.h"

#include <algorithm>

#include "base/log.h"
#include "kube/client/kubeconfig.h"

namespace berth::kube {
namespace {

constexpr std::int64_t kCertificateSeconds = std::int64_t{30} * 24 * 3600;

}  // namespace

GuardCertificate::GuardCertificate(std::string host, const std::string& file, Timestamp now)
    : host_(std::move(host)) {
  if (!file.empty() && http::is_for_host(read_short_file(file), host_)) {
    file_ = file;
    return;
  }
  if (!file.empty()) {
    log(LogLevel::kInfo,
        file + " is not for " + host_ + ", so the guard makes its own certificate");
  }
  current_ = make(now);
}

http::KeyPair GuardCertificate::make(Timestamp now) const {
  return http::make_self_signed(host_,
                                Timestamp{static_cast<std::int64_t>(now) + kCertificateSeconds});
}

std::string GuardCertificate::tend(const std::string& bundle, Timestamp now) {
  // Those of replicas that have ended are pushed out, and one that lives puts its own back.
  constexpr std::size_t kMostCertificates = 16;
  constexpr std::int64_t kSecondsToSpread = 60;
  if (is_own()) {
    const std::int64_t left =
        seconds_between(now, http::certificates_in(current_.certificate).front().end);
    if (next_.key.empty() && left < kCertificateSeconds / 2) next_ = make(now);
    if (!next_.key.empty() && bundle.find(next_.certificate) != std::string::npos) {
      next_trusted_at_ = next_trusted_at_.value_or(now);
    }
    if (left <= 0 ||
        (next_trusted_at_ && seconds_between(*next_trusted_at_, now) >= kSecondsToSpread)) {
      current_ = std::exchange(next_, {});
      next_trusted_at_.reset();
    }
  }
  std::vector<http::Certificate> all = http::certificates_in(bundle);
  std::erase_if(all, [&](const http::Certificate& each) { return each.end < now; });
  for (http::Certificate& mine : http::certificates_in(
           is_own() ? current_.certificate + next_.certificate : read_short_file(file_))) {
    if (std::ranges::count(all, mine.text, &http::Certificate::text) == 0) {
      all.push_back(std::move(mine));
    }
  }
  std::string wanted;
  for (const http::Certificate& each :
       std::span(all).last(std::min(all.size(), kMostCertificates))) {
    wanted += each.text;
  }
  return wanted;
}

}  // namespace berth::kube
