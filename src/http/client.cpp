#include "http/client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <exception>

#include "base/error.h"
#include "base/text.h"

namespace berth::http {
namespace {

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

HeaderList to_list(const Headers& headers) {
  // Without this, curl waits for leave to send a large body.
  HeaderList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw InputError(fmt::format("the value for the header {} has a line break in it", name));
    }
    curl_slist_append(list.get(), fmt::format("{}: {}", name, value).c_str());
  }
  return list;
}

// What curl's callbacks work on.
struct Transfer {
  CURL* curl;
  const Client::Receiver* receive;
  std::stop_token stop;
  Response response;
  std::exception_ptr thrown;  // An exception must not pass through curl.
};

int status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    if (transfer.receive != nullptr && status_of(transfer.curl) / 100 == 2) {
      (*transfer.receive)({data, size});
    } else {
      transfer.response.body.append(data, size);
    }
  } catch (...) {
    transfer.thrown = std::current_exception();
    return CURL_WRITEFUNC_ERROR;
  }
  return size;
}

int should_stop(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<Transfer*>(context)->stop.stop_requested() ? 1 : 0;
}

// What may be shown of a URL: neither its password nor its query.
std::string public_part(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME);
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY}) {
    curl_url_set(parsed.get(), part, nullptr, 0);
  }
  char* text = nullptr;
  if (curl_url_get(parsed.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) return "the server";
  return std::unique_ptr<char, decltype(&curl_free)>(text, curl_free).get();
}

void apply(ClientOptions& options, bool streaming, CURL* curl) {
  const auto set_pem = [curl](Pem& pem, CURLoption as_file, CURLoption as_text) {
    curl_blob blob{pem.text.data(), pem.text.size(), CURL_BLOB_NOCOPY};
    if (!pem.text.empty()) curl_easy_setopt(curl, as_text, &blob);
    if (!pem.file.empty()) curl_easy_setopt(curl, as_file, pem.file.c_str());
  };
  set_pem(options.authorities, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB);
  set_pem(options.certificate, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB);
  set_pem(options.key, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB);
  if (!options.authorities.file.empty() || !options.authorities.text.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);  // Or the system's would be trusted too.
  }
  if (!options.proxy.empty()) curl_easy_setopt(curl, CURLOPT_PROXY, options.proxy.c_str());
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, options.verify_server ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, options.verify_server ? 2L : 0L);
  const auto seconds = static_cast<long>(options.timeout.count());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, seconds);
  curl_easy_setopt(curl, streaming ? CURLOPT_LOW_SPEED_TIME : CURLOPT_TIMEOUT, seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, streaming ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth");
}

}  // namespace

Client::Client(ClientOptions options) : options_(std::move(options)) {}

Client::Handle Client::borrow() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

Response Client::send(const Request& request) { return exchange(request, nullptr, {}); }

Response Client::stream(const Request& request, const Receiver& receive, std::stop_token stop) {
  return exchange(request, &receive, std::move(stop));
}

Response Client::exchange(const Request& request, const Receiver* receive, std::stop_token stop) {
  std::array<char, CURL_ERROR_SIZE> problem{};
  const HeaderList headers = to_list(request.headers);
  Handle handle = borrow();
  CURL* const curl = handle.get();
  Transfer transfer{curl, receive, std::move(stop)};
  apply(options_, receive != nullptr, curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.target.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (!request.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, transfer.stop.stop_possible() ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, problem.data());

  const CURLcode code = curl_easy_perform(curl);
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  if (code != CURLE_OK && code != CURLE_ABORTED_BY_CALLBACK) {
    throw ServerError(fmt::format("cannot reach {}: {}", public_part(request.target),
                                  problem[0] != 0 ? problem.data() : curl_easy_strerror(code)));
  }
  Response response = std::move(transfer.response);
  response.status = status_of(curl);
  for (curl_header* field = nullptr;
       (field = curl_easy_nextheader(curl, CURLH_HEADER, -1, field)) != nullptr;) {
    response.headers.add(field->name, trim(field->value));
  }

  curl_easy_reset(curl);  // Forgets the pointers above, and keeps the connection.
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(handle));
  return response;
}

}  // namespace berth::http
