#pragma once

// How JavaScript calls C++. Arguments and results are numbers and pointers. Anything larger goes through one
// buffer, the exchange: the caller fills it before a call, and reads the reply from it afterwards. A module's
// instance holds one pipeline, and has one thread.

#include <cstdint>
#include <string>
#include <type_traits>

/// Emscripten exports each function that is marked as used.
#define PULSELINE_EXPORT extern "C" [[gnu::used, gnu::visibility("default")]]

namespace pl::web {

std::string& exchange();

/// A count, an address, or `kFailed` with a message in the exchange. Memory ends at 2 GiB, so no address is
/// negative.
using Result = std::intptr_t;
constexpr Result kFailed = -1;

/// Puts the message of the exception that is being handled in the exchange.
Result note_exception() noexcept;

/// The result of `action`, if it has one. No exception may reach JavaScript, which could not read it.
template <class Action>
Result guarded(const Action& action) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return 0;
    } else if constexpr (std::is_pointer_v<decltype(action())>) {
      return reinterpret_cast<Result>(action());
    } else {
      return static_cast<Result>(action());
    }
  } catch (...) {
    return note_exception();
  }
}

}  // namespace pl::web
