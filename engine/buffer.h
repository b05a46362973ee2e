#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

#include "engine/shape.h"

namespace pl {

/// The bytes in a cache line, and in the widest vector.
constexpr Index kAlignment = 64;

/// Zeroed, aligned memory. One more vector follows its end, so a kernel may read a whole vector
/// from any element.
class Buffer {
 public:
  Buffer() = default;
  /// During a load, the bytes count against its limit.
  explicit Buffer(Index bytes);

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(data_.get());
  }

 private:
  struct Free {
    void operator()(std::byte* data) const { ::operator delete (data, std::align_val_t{kAlignment}); }
  };
  std::unique_ptr<std::byte, Free> data_;
};

}  // namespace pl
