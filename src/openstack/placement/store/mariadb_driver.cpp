#include <fmt/core.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <openssl/x509.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "openstack/placement/store/driver.h"

namespace berth::placement {
namespace {

class MariaDbDriver : public Driver {
 public:
  explicit MariaDbDriver(const DatabaseUrl& url) : url_(url) {
    set(MYSQL_SET_CHARSET_NAME, "utf8mb4");
    set(MYSQL_OPT_BIND, setting("bind_address"));
    set_number(MYSQL_OPT_CONNECT_TIMEOUT, number("connect_timeout"));
    set_number(MYSQL_OPT_READ_TIMEOUT, number("read_timeout"));
    set_number(MYSQL_OPT_WRITE_TIMEOUT, number("write_timeout"));
    // Or a server could ask for any file of ours.
    set_number(MYSQL_OPT_LOCAL_INFILE, 0);
    // To this library `localhost` means the socket, and to Placement's it does not.
    const char* const socket = setting("unix_socket");
    const bool tcp = socket == nullptr && setting("host") != nullptr;
    set_number(MYSQL_OPT_PROTOCOL, tcp ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
    if (url.tls != Tls::kOff) ask_for_tls();
    check(mysql_real_connect(mysql(), tcp ? setting("host") : nullptr, setting("user"),
                             setting("password"), setting("dbname"), number("port"), socket,
                             0) != nullptr);
    // Unless it is to check the name, the library goes on without TLS if the server offers none.
    const bool required = url.tls != Tls::kOff && url.tls != Tls::kIfOffered;
    if (required && mysql_get_ssl_cipher(mysql()) == nullptr) {
      throw ServerError(fmt::format("database {}: the server does not offer TLS", url.shown));
    }
  }

  void query(const std::string& sql, Database::Arguments arguments, std::size_t columns,
             const Database::RowVisitor& visit) override {
    const std::string text = filled_in(sql, arguments);
    check(mysql_real_query(mysql(), text.data(), text.size()) == 0);
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(
        mysql_store_result(mysql()), mysql_free_result);
    check(result || mysql_field_count(mysql()) == 0);
    if (!result || columns == 0) return;
    std::vector<std::string> row(columns);
    while (char* const* const fields = mysql_fetch_row(result.get())) {
      const unsigned long* const lengths = mysql_fetch_lengths(result.get());
      for (std::size_t i = 0; i < columns; ++i) {
        row[i].assign(fields[i] != nullptr ? fields[i] : "", lengths[i]);
      }
      visit(row);
    }
  }

 private:
  MYSQL* mysql() const { return connection_.get(); }

  // Null if it is not set.
  const char* setting(const std::string& name) const {
    const auto found = url_.settings.find(name);
    return found == url_.settings.end() ? nullptr : found->second.c_str();
  }
  unsigned number(const std::string& name) const {
    const char* const text = setting(name);
    return text == nullptr ? 0 : static_cast<unsigned>(parse_integer(text).value());
  }
  void set(mysql_option option, const void* value) {
    if (value != nullptr) check(mysql_options(mysql(), option, value) == 0);
  }
  void set_number(mysql_option option, unsigned value) { set(option, &value); }

  void ask_for_tls() {
    const my_bool yes = 1;
    set(MYSQL_OPT_SSL_ENFORCE, &yes);
    set(MYSQL_OPT_SSL_CERT, setting("ssl_cert"));
    set(MYSQL_OPT_SSL_KEY, setting("ssl_key"));
    set(MYSQL_OPT_SSL_CIPHER, setting("ssl_cipher"));
    if (url_.tls == Tls::kIfOffered || url_.tls == Tls::kUnverified) return;
    // The library checks the chain only against authorities that it is given.
    const bool given = setting("ssl_ca") != nullptr || setting("ssl_capath") != nullptr;
    set(MYSQL_OPT_SSL_CA, setting("ssl_ca"));
    if (url_.tls == Tls::kVerifyName) set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes);
    if (given || url_.tls == Tls::kVerifyChain) {
      set(MYSQL_OPT_SSL_CAPATH, given ? setting("ssl_capath") : X509_get_default_cert_dir());
    }
  }

  void check(bool succeeded) const {
    if (succeeded) return;
    const std::string message = fmt::format("database {}: {}", url_.shown, mysql_error(mysql()));
    // Galera reports a lost certification as a deadlock. The other two come of a race as well.
    const unsigned code = mysql_errno(mysql());
    if (code == ER_LOCK_DEADLOCK || code == ER_DUP_ENTRY || code == ER_CHECKREAD) {
      throw Conflict(message);
    }
    throw ServerError(message);
  }

  std::string filled_in(std::string_view sql, Database::Arguments arguments) const {
    std::string text;
    for (const std::string_view argument : arguments) {
      const std::size_t mark = sql.find(':');
      text.append(sql.substr(0, mark)) += '\'';
      sql.remove_prefix(mark + 2);
      const std::size_t start = text.size();
      text.resize(start + (2 * argument.size()) + 1);
      text.resize(start + mysql_real_escape_string(mysql(), &text[start], argument.data(),
                                                   argument.size()));
      text += '\'';
    }
    return text.append(sql);
  }

  const DatabaseUrl url_;
  const std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{mysql_init(nullptr),
                                                                   mysql_close};
};

}  // namespace

std::unique_ptr<Driver> connect_to_mariadb(const DatabaseUrl& url) {
  return std::make_unique<MariaDbDriver>(url);
}

}  // namespace berth::placement
