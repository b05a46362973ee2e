#include "apps/daemon/core/refusal.h"

#include <new>

#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {

Refusal::Refusal(Reason reason, const std::string& message)
    : std::runtime_error(printable(message)), reason_(reason) {}

Refusal as_refusal(const std::exception& fault) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&fault)) return *refusal;
  if (dynamic_cast<const std::bad_alloc*>(&fault) != nullptr) {
    return {reasons::kLimit, "the daemon is out of memory", "use a smaller pipeline or fewer streams"};
  }
  return {dynamic_cast<const Error*>(&fault) != nullptr ? reasons::kBadRequest : reasons::kInternal,
          fault.what()};
}

}  // namespace pl
