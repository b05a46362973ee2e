#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace pl {

/// A bad call, pipeline or input. It reads "place: cause; remedy". The code that finds the fault gives
/// the cause and the remedy, and each caller that knows more of the place adds it with `at_place`.
/// Errors are thrown while loading, never while processing.
class Error : public std::runtime_error {
 public:
  Error(std::string_view cause, std::string_view remedy);
  Error(std::string_view place, std::string_view cause, std::string_view remedy);

  /// The same error, inside `place`.
  Error within(std::string_view place) const;

  /// One that a signal met on its way through a sound pipeline; see Fault. The command exits with 1, not 2.
  static Error of_stream(std::string_view cause, std::string_view remedy);
  bool is_of_stream() const { return kind_ == Kind::OfStream; }

  /// One of the load's Limits was passed. Loading the same file in another way is then not worth a try.
  static Error over_limit(std::string_view cause, std::string_view remedy);
  bool is_over_limit() const { return kind_ == Kind::OverLimit; }

 private:
  enum class Kind { Other, OfStream, OverLimit };

  explicit Error(const std::string& message) : std::runtime_error(message) {}

  Kind kind_ = Kind::Other;
};

/// Calls `action`, and puts `place` before any Error that it throws.
template <class Action>
decltype(auto) at_place(std::string_view place, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Error& error) {
    throw error.within(place);
  }
}

/// A remedy for an unknown name: "did you mean 'x'?" if one of `known` is near, and the choices if
/// they are few.
std::string suggest(std::string_view unknown, std::span<const std::string> known);

/// "'a', 'b', 'c'"
std::string quoted_list(std::span<const std::string> names);

}  // namespace pl
