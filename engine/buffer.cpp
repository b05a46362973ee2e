#include "engine/buffer.h"

#include "engine/limits.h"

namespace pl {

Buffer::Buffer(Index bytes) {
  const Index padded = bytes + kAlignment;
  spend_memory(static_cast<double>(padded));
  data_.reset(static_cast<std::byte*>(::operator new (padded, std::align_val_t{kAlignment})));
  std::memset(data_.get(), 0, padded);
}

}  // namespace pl
