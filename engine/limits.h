#pragma once

#include <array>
#include <string_view>

#include "engine/shape.h"

// A few bytes of a stranger's file can ask for any amount of memory and time. So code that allocates or loops
// by a file's numbers first asks here, and is refused if that would pass a limit. docs/limits.md lists them.

namespace pl {

enum class Limit {
  FileSize,
  Nesting,
  Nodes,
  TensorSize,
  StreamMemory,
  PulseFrames,
  /// All the bytes that a load allocates by a file's numbers, whether or not it frees them again.
  LoadMemory,
  /// All its steps. A step is one turn of a plain loop, such as the copy of a number.
  LoadWork,
};

class Limits {
 public:
  /// The defaults.
  Limits();

  Index operator[](Limit limit) const { return values_[static_cast<std::size_t>(limit)]; }

  /// Reads "NAME=N,NAME=N,...", where N may end in K, M or G for a power of 1,024. Throws an Error.
  void set(std::string_view settings);

  /// Throws an Error that names the limit and its flag if `amount` is over it. `what` is a sentence's
  /// subject.
  void check(Limit limit, double amount, std::string_view what) const;

 private:
  std::array<Index, 8> values_;
};

/// While it lives, the functions below hold this thread to `limits`. At other times they do nothing: the size
/// of a user's own signals is not limited.
class LimitScope {
 public:
  explicit LimitScope(const Limits& limits);
  ~LimitScope();
  LimitScope(const LimitScope&) = delete;
  LimitScope& operator=(const LimitScope&) = delete;

 private:
  friend void check_limit(Limit, double, std::string_view);
  friend void spend_memory(double);
  friend void spend_work(double);
  friend void allow_work(double);

  Limits limits_;
  double memory_ = 0;
  double work_ = 0;
  LimitScope* outer_;
};

// Amounts are doubles, so that a product of sizes cannot overflow on its way here.

void check_limit(Limit limit, double amount, std::string_view what);
void spend_memory(double bytes);
void spend_work(double steps);
/// A large file has more to do than a small one, so its bytes earn it work.
void allow_work(double steps);

/// Checks that a tensor of this shape is within the limit, even if an empty axis were not.
void check_tensor_size(const Shape& shape, Index element_bytes);
/// For an array that is about to be made and filled.
void spend_on_array(double entries, Index entry_bytes);
/// The same, after checking its size as a tensor's.
void spend_on_table(double entries, Index entry_bytes);

}  // namespace pl
