// The start of the release's program. It holds Debian's C library and OpenSSL, and runs on other
// distributions, so neither may load a module or follow a path that was chosen for Debian.

#include <nss.h>
#include <openssl/crypto.h>
#include <unicode/utypes.h>
#include <unistd.h>

#include <array>

#include "cli/commands.h"

// The linker puts these in the place of OpenSSL's functions. SSL_CERT_FILE and SSL_CERT_DIR win
// over them.
const char* certificate_file() asm("__wrap_X509_get_default_cert_file");
const char* certificate_folder() asm("__wrap_X509_get_default_cert_dir");

const char* certificate_file() {
  static constexpr std::array kFiles{
      "/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu and Alpine
      "/etc/pki/tls/certs/ca-bundle.crt",    // RHEL and Amazon Linux
      "/etc/ssl/ca-bundle.pem",              // SUSE
  };
  for (const char* file : kFiles) {
    if (access(file, R_OK) == 0) return file;
  }
  return kFiles.front();
}

const char* certificate_folder() { return "/etc/ssl/certs"; }

// Stands for ICU's 30 MB of tables. The encodings of Unicode and the widths of letters need none.
extern "C" alignas(16) const char U_ICUDATA_ENTRY_POINT[32] = {};

int main(int argc, char** argv) {
  // These two ways to resolve a name are built in. Any other in nsswitch.conf is a module.
  __nss_configure_lookup("hosts", "files dns");
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  return static_cast<int>(
      berth::cli::run(berth::cli::root_command(), berth::cli::version(), argc, argv));
}
