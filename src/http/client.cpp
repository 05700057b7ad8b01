#include "http/client.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <exception>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace berth::http {
namespace {

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

HeaderList to_list(const Headers& headers) {
  // Without this, curl waits for permission to send a large body.
  HeaderList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw InputError(fmt::format("the value for the header {} has a line break in it", name));
    }
    curl_slist_append(list.get(), fmt::format("{}: {}", name, value).c_str());
  }
  return list;
}

// What curl points to while a request is under way.
struct Transfer {
  CURL* curl = nullptr;
  const Client::Receiver* receive = nullptr;
  std::stop_token stop;
  HeaderList headers{nullptr, curl_slist_free_all};
  HeaderList route{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> problem{};
  Response response;
  std::size_t most_bytes = std::string::npos;
  bool is_too_long = false;
  std::exception_ptr thrown;  // An exception must not pass through curl.
};

int status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  transfer.is_too_long = size > transfer.most_bytes - transfer.response.body.size();
  if (transfer.is_too_long) return CURL_WRITEFUNC_ERROR;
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

// Without this, a connection whose other end has vanished would go on taking requests for a quarter
// of an hour.
int limit_unacknowledged_time(void* /*context*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  constexpr unsigned kMilliseconds = 30'000;
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &kMilliseconds, sizeof kMilliseconds);
  return CURL_SOCKOPT_OK;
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

void apply(const ClientOptions& options, bool streaming, CURL* curl) {
  const auto set_pem = [curl](const Pem& pem, CURLoption as_file, CURLoption as_text) {
    curl_blob blob{const_cast<char*>(pem.text.data()), pem.text.size(), CURL_BLOB_NOCOPY};
    if (!pem.text.empty()) curl_easy_setopt(curl, as_text, &blob);
    if (!pem.file.empty()) curl_easy_setopt(curl, as_file, pem.file.c_str());
  };
  set_pem(options.authorities, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB);
  set_pem(options.certificate, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB);
  set_pem(options.key, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB);
  if (!options.authorities.file.empty() || !options.authorities.text.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);  // Do not trust the system's as well.
  }
  if (!options.certificate.file.empty()) {
    // The file may be renewed, and only a full handshake reads it.
    curl_easy_setopt(curl, CURLOPT_MAXLIFETIME_CONN, 300L);
    curl_easy_setopt(curl, CURLOPT_SSL_SESSIONID_CACHE, 0L);
  }
  if (options.proxy) {
    curl_easy_setopt(curl, CURLOPT_PROXY, options.proxy->c_str());
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
  }
  if (options.accept_compressed) curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, options.verify_server ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, options.verify_server ? 2L : 0L);
  const auto milliseconds = static_cast<long>(options.timeout.count());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, std::min(milliseconds, 30'000L));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, streaming ? 0L : milliseconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, streaming ? milliseconds / 1000 : 0L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, streaming ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, limit_unacknowledged_time);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth");
}

void prepare(Transfer& transfer, const ClientOptions& options, const Request& request) {
  CURL* const curl = transfer.curl;
  transfer.headers = to_list(request.headers);
  apply(options, transfer.receive != nullptr, curl);
  if (!options.connect_to.empty()) {
    transfer.route.reset(curl_slist_append(nullptr, ("::" + options.connect_to).c_str()));
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, transfer.route.get());
  }
  curl_easy_setopt(curl, CURLOPT_URL, request.target.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer.headers.get());
  if (!request.body.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, transfer.stop.stop_possible() ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer.problem.data());
}

// Asks for permission as each part of a request is about to go. A process may be stopped for any
// time between starting a request and curl's sending it.
class Gate {
 public:
  Gate(const std::function<bool()>& may_send, std::string_view body)
      : may_send_(may_send), body_(body) {}

  void guard(CURL* curl) {
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, before_headers);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, this);
    if (body_.empty()) return;
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, nullptr);  // So that it reads the body from here.
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, this);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, this);
  }
  bool has_opened() const { return has_opened_; }

 private:
  static int before_headers(void* context, char*, char*, int, int) {
    Gate& gate = *static_cast<Gate*>(context);
    if (!gate.may_send_()) return CURL_PREREQFUNC_ABORT;
    gate.has_opened_ = true;
    return CURL_PREREQFUNC_OK;
  }
  static std::size_t read_body(char* buffer, std::size_t /*one*/, std::size_t size, void* context) {
    Gate& gate = *static_cast<Gate*>(context);
    if (!gate.may_send_()) return CURL_READFUNC_ABORT;
    const std::size_t count = gate.body_.copy(buffer, size, gate.sent_);
    gate.sent_ += count;
    return count;
  }
  // curl starts again if the connection that it has reused turns out to be closed.
  static int rewind_body(void* context, curl_off_t offset, int /*from_start*/) {
    static_cast<Gate*>(context)->sent_ = static_cast<std::size_t>(offset);
    return CURL_SEEKFUNC_OK;
  }

  const std::function<bool()>& may_send_;
  std::string_view body_;
  std::size_t sent_ = 0;
  bool has_opened_ = false;
};

std::string failure_of(const Transfer& transfer, const Request& request, CURLcode code) {
  if (transfer.is_too_long) {
    return fmt::format("the answer from {} is longer than {} bytes", public_part(request.target),
                       transfer.most_bytes);
  }
  return fmt::format("cannot reach {}: {}", public_part(request.target),
                     transfer.problem[0] != 0 ? transfer.problem.data() : curl_easy_strerror(code));
}

Response response_of(Transfer& transfer) {
  Response response = std::move(transfer.response);
  response.status = status_of(transfer.curl);
  for (curl_header* field = nullptr;
       (field = curl_easy_nextheader(transfer.curl, CURLH_HEADER, -1, field)) != nullptr;) {
    response.headers.add(field->name, trim(field->value));
  }
  return response;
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
  Transfer transfer{.receive = receive, .stop = std::move(stop)};
  Handle handle = borrow();
  transfer.curl = handle.get();
  prepare(transfer, options_, request);
  const CURLcode code = curl_easy_perform(transfer.curl);
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  if (code != CURLE_OK && code != CURLE_ABORTED_BY_CALLBACK) {
    throw ServerError(failure_of(transfer, request, code));
  }
  Response response = response_of(transfer);

  curl_easy_reset(transfer.curl);  // Forgets the transfer, and keeps the connection.
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(handle));
  return response;
}

struct Multiplexer::State {
  struct Flight {
    std::shared_ptr<const ClientOptions> options;
    Request request;
    Done done;
    Transfer transfer;
    std::optional<Gate> gate;
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), curl_easy_cleanup};
  };

  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(),
                                                              curl_multi_cleanup};
  std::map<CURL*, std::unique_ptr<Flight>> flights;
  std::function<bool()> may_send;
};

Multiplexer::Multiplexer(std::function<bool()> may_send) : state_(std::make_unique<State>()) {
  state_->may_send = std::move(may_send);
}

Multiplexer::~Multiplexer() { cancel_all(); }

void Multiplexer::start(std::shared_ptr<const ClientOptions> options, Request request, Done done,
                        std::size_t most_bytes) {
  auto flight = std::make_unique<State::Flight>();
  flight->options = std::move(options);
  flight->request = std::move(request);
  flight->done = std::move(done);
  flight->transfer.most_bytes = most_bytes;
  CURL* const curl = flight->transfer.curl = flight->handle.get();
  prepare(flight->transfer, *flight->options, flight->request);
  flight->gate.emplace(state_->may_send, flight->request.body).guard(curl);
  // Otherwise each request made before the first connection is up would open one of its own.
  // Without TLS there is no HTTP/2, and the wait would last until an earlier request had its
  // answer.
  const bool is_secure = flight->request.target.starts_with("https://");
  curl_easy_setopt(curl, CURLOPT_PIPEWAIT, is_secure ? 1L : 0L);
  // Otherwise a request that times out while its name is being resolved would stall all the others.
  curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
  curl_multi_add_handle(state_->multi.get(), curl);
  state_->flights.emplace(curl, std::move(flight));
}

std::size_t Multiplexer::in_flight() const { return state_->flights.size(); }

void Multiplexer::cancel_all() {
  for (const auto& [curl, flight] : state_->flights) {
    curl_multi_remove_handle(state_->multi.get(), curl);
  }
  state_->flights.clear();
}

void Multiplexer::poll(std::chrono::milliseconds longest, std::timed_mutex* held) {
  CURLM* const multi = state_->multi.get();
  int left = 0;
  if (held != nullptr) held->unlock();
  curl_multi_poll(multi, nullptr, 0, static_cast<int>(longest.count()), nullptr);
  if (held != nullptr) held->lock();
  curl_multi_perform(multi, &left);
  while (const CURLMsg* const ended = curl_multi_info_read(multi, &left)) {
    const CURLcode code = ended->data.result;
    const auto flight = std::move(state_->flights.extract(ended->easy_handle).mapped());
    Transfer& transfer = flight->transfer;
    Response response = code == CURLE_OK
                            ? response_of(transfer)
                            : Response{0, {}, failure_of(transfer, flight->request, code)};
    curl_multi_remove_handle(multi, transfer.curl);
    flight->done({std::move(response), flight->gate->has_opened()});
  }
}

void Multiplexer::wake() { curl_multi_wakeup(state_->multi.get()); }

}  // namespace berth::http
