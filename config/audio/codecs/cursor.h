#pragma once

#include <algorithm>
#include <cstdio>
#include <exception>

#include "config/audio/byte_source.h"

namespace pl {

/// Bytes [begin, end) of a source.
struct ByteRange {
  Index begin = 0;
  Index end = 0;
};

/// Shows a range of a source to a C library as a whole file. An exception may not pass through the library,
/// so a failed read is kept for `rethrow_failure`.
class Cursor {
 public:
  Cursor(const ByteSource& source, ByteRange range) : source_(source), range_(range) {}

  Index size() const { return range_.end - range_.begin; }
  Index position() const { return position_; }

  Index seek(Index offset, int whence) {
    const Index origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? position_ : size();
    position_ = origin + std::clamp(offset, -origin, size() - origin);
    return position_;
  }

  Index read(void* target, Index most) noexcept try {
    const Index bytes = std::clamp<Index>(most, 0, size() - position_);
    source_.read_at(range_.begin + position_, target, bytes);
    position_ += bytes;
    return bytes;
  } catch (...) {
    failure_ = std::current_exception();
    return 0;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const ByteSource& source_;
  ByteRange range_;
  Index position_ = 0;
  std::exception_ptr failure_;
};

}  // namespace pl
