#include "engine/buffer.h"

#include <utility>

#include "engine/limits.h"

namespace pl {

Buffer::Buffer(Index bytes) {
  const Index padded = bytes + kAlignment;
  spend_memory(static_cast<double>(padded));
  if (!std::in_range<std::ptrdiff_t>(padded)) throw std::bad_alloc();
  data_.reset(static_cast<std::byte*>(::operator new (padded, std::align_val_t{kAlignment})));
  std::memset(data_.get(), 0, padded);
}

}  // namespace pl
