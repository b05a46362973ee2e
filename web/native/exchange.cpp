#include "web/native/exchange.h"

#include <new>
#include <stdexcept>

namespace pl::web {

std::string& exchange() {
  // With this much room, a message can be left when memory has run out.
  static std::string bytes(1024, '\0');
  return bytes;
}

Result note_exception() noexcept {
  constexpr const char* kNoMemory = "there is not enough memory; use a smaller pulse, or fewer streams";
  try {
    throw;
  } catch (const std::bad_alloc&) {
    exchange() = kNoMemory;
  } catch (const std::length_error&) {
    exchange() = kNoMemory;
  } catch (const std::exception& failure) {
    exchange() = failure.what();
  }
  return kFailed;
}

PULSELINE_EXPORT Result exchange_resize(std::size_t size) {
  return guarded([&] {
    exchange().resize(size);
    return exchange().data();
  });
}

PULSELINE_EXPORT const char* exchange_data() { return exchange().data(); }
PULSELINE_EXPORT std::size_t exchange_size() { return exchange().size(); }

}  // namespace pl::web
