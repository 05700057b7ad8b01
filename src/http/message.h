#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::http {

// Header fields, in order. Names are compared without regard to case.
class Headers {
 public:
  using Field = std::pair<std::string, std::string>;

  Headers() = default;
  Headers(std::initializer_list<Field> fields) : fields_(fields) {}

  // A name that is already there has the value appended after a comma, as HTTP defines.
  void add(std::string_view name, std::string_view value);
  // A line of its own, for a server that does not split at commas.
  void repeat(std::string_view name, std::string_view value) { fields_.emplace_back(name, value); }
  std::optional<std::string_view> find(std::string_view name) const;

  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

struct Request {
  std::string method = "GET";
  // For a server, the path and query as they were sent. For a client, the whole URL.
  std::string target;
  Headers headers;
  std::string body;
  std::string peer;  // The client's address. Only a server sets it.
  // In PEM, the client's own first, if the server asks for them. The client has the key of that
  // one, but nobody has looked at who signed it.
  std::string client_certificates;

  // The two halves of the target, still percent-encoded.
  std::string_view path() const;
  std::string_view query() const;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

Response text_response(int status, std::string text);

// How much an Accept header wants a media type, from 0 (not at all) to 1.
double acceptance(std::string_view accept, std::string_view media_type);

}  // namespace berth::http
