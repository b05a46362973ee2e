#pragma once

#include "apps/daemon/core/metrics.h"
#include "apps/net/http_server.h"

namespace pl {

/// One HTTP request, with what every route does to read and answer it. Copies share the exchange.
class HttpCall {
 public:
  HttpCall(std::shared_ptr<HttpExchange> exchange, Metrics& metrics);

  HttpExchange& exchange() const { return *exchange_; }
  const HttpRequest& request() const { return exchange_->request(); }
  const std::vector<std::string>& path() const { return resource_.path; }

  /// These throw a Refusal for a key or a value that makes no sense.
  void expect_keys(const std::vector<std::string>& known) const;
  std::vector<std::string> values(const std::string& key) const;
  /// The last value, or empty.
  std::string text(const std::string& key) const;
  bool flag(const std::string& key) const;
  std::optional<Index> number(const std::string& key, Index least, Index most) const;
  std::optional<double> rate() const;

  /// Gives `reader` the body in pieces. The call is refused if that throws, or if the body is over the limit
  /// that `flag` sets.
  void read_body(Index most_mib, std::string_view flag,
                 const std::function<void(std::string_view, bool)>& reader) const;

  void reply(int status, std::string body, const std::string& type = "application/json") const;
  void refuse(const Refusal& refusal) const;
  OnRefusal refuser() const;

 private:
  std::shared_ptr<HttpExchange> exchange_;
  Metrics* metrics_;
  Resource resource_;
};

/// For a body or a message that is over the limit that `flag` sets.
Refusal too_large(std::string_view what, Index most_mib, std::string_view flag);

/// The Content-Type for a file name's extension, given without its dot.
std::string content_type(std::string_view extension);

}  // namespace pl
