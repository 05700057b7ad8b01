#include "http/tls.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include <span>
#include <system_error>

#include "base/error.h"
#include "base/log.h"
#include "http/certificate.h"
#include "http/server.h"

namespace berth::http {
namespace {

void restrict_tls(SSL_CTX* context, bool tls13_only, std::span<const std::string> cipher_suites) {
  SSL_CTX_set_min_proto_version(context, tls13_only ? TLS1_3_VERSION : TLS1_2_VERSION);
  std::string list;
  for (const std::string& suite : cipher_suites) {
    // Go still knows these broken ciphers, and OpenSSL does not.
    if (suite.ends_with("_RC4_128_SHA") || suite.ends_with("_3DES_EDE_CBC_SHA")) continue;
    // Go has an older name for the ChaCha20 suites.
    const std::string standard = suite.ends_with("POLY1305") ? suite + "_SHA256" : suite;
    const std::string_view name = OPENSSL_cipher_name(standard.c_str());
    if (name == "(NONE)") throw InputError(fmt::format("there is no cipher suite {}", suite));
    list += fmt::format("{}:", name);
  }
  // This fails if none is left for TLS 1.2.
  if (!cipher_suites.empty() && SSL_CTX_set_cipher_list(context, list.c_str()) != 1) {
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  }
}

void ask_for_certificates(SSL_CTX* context) {
  // The handshake proves that the client has the key. Whom to trust is for the handler to say.
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  // A session that is resumed has lost the client's chain.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
}

int follow_server_name(SSL* connection, int* /*alert*/, void* tls) {
  if (const char* const name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name)) {
    SSL_set_SSL_CTX(connection, static_cast<const Tls*>(tls)->context_for(name));
  }
  return SSL_TLSEXT_ERR_OK;
}

void use_key_pair(SSL_CTX* context, const KeyPair& pair) {
  const std::string both = pair.certificate + pair.key;
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(both.c_str(), -1), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  if (SSL_CTX_use_cert_and_key(context, certificate.get(), key.get(), nullptr, 1) != 1) {
    throw InputError("cannot make a certificate: give the server one");
  }
}

void use_certificate_files(SSL_CTX* context, const std::string& chain, const std::string& key) {
  // Otherwise OpenSSL would ask at the terminal for the password of an encrypted key.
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

// Differs whenever the file has been written or replaced.
std::string stamp_of(const std::string& path) {
  struct stat file{};
  // A pipe cannot be read again.
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return "";
  return fmt::format("{} {} {} {}.{};", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

}  // namespace

Tls::Tls(const ServerOptions& options)
    : options_(options), stamp_in_use_(stamp()), stamp_tried_(stamp_in_use_) {
  load();
}

SSL_CTX* Tls::context_for(std::string name) const {
  absl::AsciiStrToLower(&name);
  auto found = contexts_.find(name);
  if (const std::size_t dot = name.find('.'); found == contexts_.end() && dot != name.npos) {
    found = contexts_.find("*" + name.substr(dot));
  }
  return (found != contexts_.end() ? found->second : contexts_.at("")).get();
}

void Tls::renew() {
  const std::string now = stamp();
  if (now == stamp_in_use_) return;
  try {
    load();
    stamp_in_use_ = now;
    log(LogLevel::kInfo, "serving the renewed certificate " + options_.certificate_file);
  } catch (const InputError& error) {
    if (now != stamp_tried_) {
      log(LogLevel::kWarning, fmt::format("{}; keeping the one from before", error.what()));
    }
  }
  stamp_tried_ = now;
}

Tls::Context Tls::make_context() {
  Context context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  restrict_tls(context.get(), options_.tls13_only, options_.cipher_suites);
  if (options_.asks_for_certificates) ask_for_certificates(context.get());
  if (!options_.named_certificates.empty() || options_.own_certificate) {
    SSL_CTX_set_tlsext_servername_callback(context.get(), follow_server_name);
    SSL_CTX_set_tlsext_servername_arg(context.get(), this);
  }
  return context;
}

void Tls::load() {
  std::map<std::string, Context> fresh{{"", make_context()}};
  if (!options_.certificate_file.empty() || !options_.key_file.empty()) {
    use_certificate_files(fresh[""].get(), options_.certificate_file, options_.key_file);
  } else if (contexts_.empty()) {
    use_key_pair(fresh[""].get(), make_self_signed());
  } else {
    fresh[""] = contexts_[""];
  }
  if (const std::optional<OwnCertificate>& own = options_.own_certificate) {
    const Context context = fresh[absl::AsciiStrToLower(own->host)] = make_context();
    use_key_pair(context.get(), own->current());
    if (options_.certificate_file.empty()) fresh[""] = context;
  }
  // A name that is given wins over one in a certificate. Of equals, the first wins.
  for (const bool is_given : {true, false}) {
    for (const NamedCertificate& named : options_.named_certificates) {
      if (named.names.empty() == is_given) continue;
      const Context context = make_context();
      use_certificate_files(context.get(), named.certificate_file, named.key_file);
      for (const std::string& name :
           is_given ? named.names : host_names_in(SSL_CTX_get0_certificate(context.get()))) {
        fresh.try_emplace(absl::AsciiStrToLower(name), context);
      }
    }
  }
  contexts_ = std::move(fresh);
}

std::string Tls::stamp() const {
  std::string all = stamp_of(options_.certificate_file) + stamp_of(options_.key_file);
  for (const NamedCertificate& named : options_.named_certificates) {
    all += stamp_of(named.certificate_file) + stamp_of(named.key_file);
  }
  return options_.own_certificate ? all + options_.own_certificate->current().certificate : all;
}

std::string client_certificates(const SSL* connection) {
  X509* const own = SSL_get0_peer_certificate(connection);
  if (own == nullptr) return "";
  std::string chain = to_pem(own);
  const STACK_OF(X509)* const others = SSL_get_peer_cert_chain(connection);
  for (int i = 0; i < sk_X509_num(others); ++i) chain += to_pem(sk_X509_value(others, i));
  return chain;
}

}  // namespace berth::http
