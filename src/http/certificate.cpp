#include "http/certificate.h"

#include <absl/strings/escaping.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <ctime>
#include <memory>

#include "base/error.h"

namespace berth::http {
namespace {

template <typename T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;

void free_certificates(STACK_OF(X509) * all) { sk_X509_pop_free(all, X509_free); }
using Certificates = Owned<STACK_OF(X509), free_certificates>;

Certificates parse_certificates(std::string_view text) {
  Certificates all(sk_X509_new_null());
  if (text.empty()) return all;
  const Owned<BIO, BIO_free> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr)) {
    sk_X509_push(all.get(), next);
  }
  ERR_clear_error();
  return all;
}

template <typename Write>
std::string written_by(Write write) {
  const Owned<BIO, BIO_free> output(BIO_new(BIO_s_mem()));
  write(output.get());
  std::string text(BIO_ctrl_pending(output.get()), '\0');
  BIO_read(output.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string as_utf8(const ASN1_STRING* text) {
  unsigned char* bytes = nullptr;
  const int size = ASN1_STRING_to_UTF8(&bytes, text);
  if (size < 0) return "";
  std::string copy(bytes, bytes + size);
  OPENSSL_free(bytes);
  return copy;
}

std::vector<std::string> subject_entries(X509* certificate, int kind) {
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  std::vector<std::string> values;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, kind, at)) >= 0;) {
    values.push_back(as_utf8(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at))));
  }
  return values;
}

}  // namespace

KeyPair make_self_signed() {
  constexpr std::int64_t kYear = std::int64_t{365} * 24 * 3600;
  return make_self_signed("", Timestamp{std::time(nullptr) + kYear});
}

KeyPair make_self_signed(const std::string& host, Timestamp end) {
  std::string hosts = "DNS:localhost,IP:127.0.0.1,IP:::1";
  // Of several trusted certificates with one subject, OpenSSL tries only the first.
  std::string name = "berth";
  if (!host.empty()) {
    const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
    hosts += (address ? ",IP:" : ",DNS:") + host;
    name += "-" + random_hex(8);
  }
  const Owned<EVP_PKEY, EVP_PKEY_free> key(EVP_EC_gen("P-256"));
  const Owned<X509, X509_free> owned(X509_new());
  const Owned<X509_EXTENSION, X509_EXTENSION_free> names(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, hosts.c_str()));
  X509* const certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), std::time(nullptr));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  ASN1_TIME_set(X509_getm_notAfter(certificate), static_cast<std::time_t>(end));
  X509_NAME* const subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_set_pubkey(certificate, key.get());
  if (!names || X509_add_ext(certificate, names.get(), -1) == 0 ||
      X509_sign(certificate, key.get(), EVP_sha256()) == 0) {
    throw InputError("cannot make a certificate: give the server one");
  }
  return {to_pem(certificate), written_by([&](BIO* output) {
            PEM_write_bio_PrivateKey(output, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

std::string random_hex(std::size_t bytes) {
  std::string drawn(bytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(drawn.data()), static_cast<int>(bytes)) != 1) {
    throw InputError("the system gives no random numbers");
  }
  return absl::BytesToHexString(drawn);
}

std::vector<Certificate> certificates_in(std::string_view text) {
  const Certificates all = parse_certificates(text);
  std::vector<Certificate> found;
  for (int i = 0; i < sk_X509_num(all.get()); ++i) {
    X509* const each = sk_X509_value(all.get(), i);
    std::tm end{};
    ASN1_TIME_to_tm(X509_get0_notAfter(each), &end);
    found.push_back({to_pem(each), Timestamp{timegm(&end)}});
  }
  return found;
}

bool is_for_host(std::string_view chain, const std::string& host) {
  const Certificates all = parse_certificates(chain);
  X509* const leaf = sk_X509_value(all.get(), 0);
  // Go does not look at the common name.
  return leaf != nullptr && (X509_check_ip_asc(leaf, host.c_str(), 0) == 1 ||
                             X509_check_host(leaf, host.data(), host.size(),
                                             X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr) == 1);
}

std::string to_pem(X509* certificate) {
  return written_by([&](BIO* output) { PEM_write_bio_X509(output, certificate); });
}

std::vector<std::string> host_names_in(X509* certificate) {
  std::vector<std::string> names = subject_entries(certificate, NID_commonName);
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> others(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int i = 0; i < sk_GENERAL_NAME_num(others.get()); ++i) {
    const GENERAL_NAME* const name = sk_GENERAL_NAME_value(others.get(), i);
    if (name->type == GEN_DNS) names.push_back(as_utf8(name->d.dNSName));
  }
  return names;
}

bool has_certificate(std::string_view text) {
  return sk_X509_num(parse_certificates(text).get()) > 0;
}

std::optional<Subject> verify_client(std::string_view chain, std::string_view authorities) {
  const Certificates sent = parse_certificates(chain);
  const Certificates trusted = parse_certificates(authorities);
  X509* const leaf = sk_X509_value(sent.get(), 0);
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  if (leaf == nullptr || X509_STORE_CTX_init(check.get(), nullptr, leaf, sent.get()) != 1) {
    return std::nullopt;
  }
  X509_STORE_CTX_set0_trusted_stack(check.get(), trusted.get());
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT);
  // As in Go, an authority need not be a root.
  X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_PARTIAL_CHAIN);
  const bool is_valid = X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (!is_valid) return std::nullopt;
  const std::vector<std::string> names = subject_entries(leaf, NID_commonName);
  return Subject{names.empty() ? "" : names.back(), subject_entries(leaf, NID_organizationName)};
}

}  // namespace berth::http
