#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pl {

/// A kind of fault, as each protocol and the metrics call it.
struct Reason {
  std::string_view name;
  int http_status = 500;
  int close_code = 1011;
};

namespace reasons {
constexpr Reason kBadRequest{"bad_request", 400, 1008};
constexpr Reason kUnauthorised{"unauthorised", 401, 1008};
constexpr Reason kForbidden{"forbidden", 403, 1008};
constexpr Reason kNotFound{"not_found", 404, 1008};
constexpr Reason kWrongMethod{"wrong_method", 405, 1008};
constexpr Reason kConflict{"conflict", 409, 1008};
constexpr Reason kPrecondition{"precondition", 412, 1008};
constexpr Reason kTooLarge{"too_large", 413, 1009};
constexpr Reason kUnsupported{"unsupported", 415, 1003};
constexpr Reason kLimit{"limit", 503, 1013};
constexpr Reason kStuck{"stuck", 503};
constexpr Reason kShutdown{"shutdown", 503, 1001};
constexpr Reason kIdle{"idle", 408, 1008};
constexpr Reason kStalled{"stalled", 408, 1008};
constexpr Reason kReplaced{"replaced", 409, 1008};
constexpr Reason kAbandoned{"abandoned", 408, 1008};
constexpr Reason kReload{"reload"};
constexpr Reason kCheckpoint{"checkpoint"};
constexpr Reason kRecording{"recording"};
constexpr Reason kInternal{"internal"};
}  // namespace reasons

/// Why the daemon will not do something, or go on with it. It reads "cause; remedy".
class Refusal : public std::runtime_error {
 public:
  Refusal(Reason reason, const std::string& message);
  Refusal(Reason reason, const std::string& cause, const std::string& remedy)
      : Refusal(reason, cause + "; " + remedy) {}

  const Reason& reason() const { return reason_; }

 private:
  Reason reason_;
};

/// An Error becomes a bad request, and anything else the daemon's own fault.
Refusal as_refusal(const std::exception& fault);

using OnRefusal = std::function<void(const Refusal&)>;

}  // namespace pl
