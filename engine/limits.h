#pragma once

#include <array>
#include <string_view>

#include "engine/shape.h"

// A few bytes of a stranger's file can ask for any amount of memory and time, so a load counts both, and is
// refused before it would pass a limit. docs/limits.md lists them.
//
// Most code is charged without asking. A Tensor (or any Buffer), a node of a Graph and a CountedVector each
// pay for their memory, and for the work of filling it. Only a loop that does much more than fill what it
// allocates calls `spend_work`, with a price from `cost`.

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

/// The steps that one turn of a loop is charged. They are rough: it is enough that the default of 256M steps
/// takes a few seconds at most, whatever is done with them.
namespace cost {
/// In a vector kernel or a matrix product.
constexpr double kVectorMultiplyAdd = 1.0 / 8;
/// In a plain loop.
constexpr double kMultiplyAdd = 1.0 / 4;
/// A byte that is copied, or searched for a mark.
constexpr double kByte = 1.0 / 8;
/// Where page faults are slow, as in a virtual machine, fresh memory costs more than filling it does.
constexpr double kFreshByte = 1.0 / 2;
constexpr double kDivision = 2;
/// A search in a map or a sorted list.
constexpr double kLookUp = 4;
/// A sine, an exponential or the like.
constexpr double kFunction = 8;
/// Making or copying a small object on the heap: a string, a shape, a value of JSON.
constexpr double kObject = 16;
}  // namespace cost

// Amounts are doubles, so that a product of sizes cannot overflow on its way here.

void check_limit(Limit limit, double amount, std::string_view what);
void spend_memory(double bytes);
void spend_work(double steps);
/// A large file has more to do than a small one, so its bytes earn it work.
void allow_work(double steps);

/// Checks that a tensor of this shape is within the limit, even if an empty axis were not.
void check_tensor_size(const Shape& shape, Index element_bytes);
/// What a CountedVector charges for an array, which it also holds to the size of a tensor.
void spend_on_table(double entries, Index entry_bytes);

}  // namespace pl
