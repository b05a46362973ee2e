#pragma once

#include "apps/daemon/core/memory_budget.h"
#include "apps/daemon/core/metrics.h"
#include "apps/daemon/http/request_target.h"
#include "apps/net/http_server.h"

namespace pl {

/// One HTTP request, with what every route does to read and answer it. Copies share the exchange.
class HttpCall : public RequestTarget {
 public:
  HttpCall(std::shared_ptr<HttpExchange> exchange, Metrics& metrics, MemoryBudget memory);

  HttpExchange& exchange() const { return *exchange_; }
  const MemoryBudget& memory() const { return memory_; }
  const HttpRequest& request() const { return exchange_->request(); }

  /// Gives `reader` the body in pieces. The call is refused if that throws, or if the body is over the limit
  /// that `flag` sets.
  void read_body(Index most_mib, std::string_view flag,
                 const std::function<void(std::string_view, bool)>& reader) const;

  /// Throws a Refusal if `If-Match` or `If-None-Match` fails. Nothing here has an entity tag, so only `*` can
  /// match.
  void check_preconditions(bool exists) const;

  void reply(int status, std::string body, const std::string& type = "application/json") const;
  void refuse(const Refusal& refusal) const;
  OnRefusal refuser() const;

 private:
  std::shared_ptr<HttpExchange> exchange_;
  Metrics* metrics_;
  MemoryBudget memory_;
};

/// For a body or a message that is over the limit that `flag` sets.
Refusal too_large(std::string_view what, Index most_mib, std::string_view flag);

/// The Content-Type for a file name's extension, given without its dot.
std::string content_type(std::string_view extension);

}  // namespace pl
