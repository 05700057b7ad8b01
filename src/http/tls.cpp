#include "http/tls.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <ctime>
#include <span>
#include <system_error>

#include "base/error.h"
#include "http/server.h"

namespace berth::http {
namespace {

void restrict_tls(SSL_CTX* context, bool tls13_only, std::span<const std::string> cipher_suites) {
  SSL_CTX_set_min_proto_version(context, tls13_only ? TLS1_3_VERSION : TLS1_2_VERSION);
  std::string list;
  for (const std::string& suite : cipher_suites) {
    // Go has an older name for the ChaCha20 suites.
    const std::string standard = suite.ends_with("POLY1305") ? suite + "_SHA256" : suite;
    const std::string_view name = OPENSSL_cipher_name(standard.c_str());
    if (name == "(NONE)") throw InputError(fmt::format("there is no cipher suite {}", suite));
    list += fmt::format("{}:", name);
  }
  // This fails if all are suites of TLS 1.3, which leaves none for 1.2.
  if (!list.empty() && SSL_CTX_set_cipher_list(context, list.c_str()) != 1) {
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  }
}

void use_self_signed_certificate(SSL_CTX* context) {
  constexpr long kYear = 365L * 24 * 3600;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> owned(X509_new(), X509_free);
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> names(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                          "DNS:localhost,IP:127.0.0.1,IP:::1"),
      X509_EXTENSION_free);
  X509* const certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), std::time(nullptr));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), kYear);
  X509_NAME* const subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("berth"), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_set_pubkey(certificate, key.get());
  X509_add_ext(certificate, names.get(), -1);
  if (X509_sign(certificate, key.get(), EVP_sha256()) == 0 ||
      SSL_CTX_use_certificate(context, certificate) != 1 ||
      SSL_CTX_use_PrivateKey(context, key.get()) != 1) {
    throw InputError("cannot make a certificate: give the server one");
  }
}

void use_certificate_files(SSL_CTX* context, const std::string& chain, const std::string& key) {
  // Or OpenSSL would ask at the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(context, chain.c_str()) == 1 &&
      SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(context) == 1) {
    return;
  }
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  const char* const reason = ERR_reason_error_string(error);
  std::string cause = reason != nullptr ? reason : "no cause given";
  if (ERR_SYSTEM_ERROR(error)) cause = std::generic_category().message(ERR_GET_REASON(error));
  throw InputError(
      fmt::format("cannot use the certificate '{}' with the key '{}': {}", chain, key, cause));
}

}  // namespace

TlsContext make_tls_context(const ServerOptions& options) {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  restrict_tls(context.get(), options.tls13_only, options.cipher_suites);
  if (options.certificate_file.empty() && options.key_file.empty()) {
    use_self_signed_certificate(context.get());
  } else {
    use_certificate_files(context.get(), options.certificate_file, options.key_file);
  }
  return context;
}

std::string certificate_stamp(const ServerOptions& options) {
  std::string stamp;
  for (const std::string* path : {&options.certificate_file, &options.key_file}) {
    struct stat file{};
    // A pipe cannot be read again.
    if (stat(path->c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    stamp += fmt::format("{} {} {} {}.{};", file.st_dev, file.st_ino, file.st_size,
                         file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return stamp;
}

}  // namespace berth::http
