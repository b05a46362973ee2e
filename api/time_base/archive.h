#pragma once

#include <cmath>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/error.h"
#include "engine/op.h"

namespace pl {

/// Saves or restores a list of numbers, as float64s. One function, `exchange`, thus describes a state for
/// both directions, and they cannot disagree. Users store these bytes, so add only at the end, under a new
/// version.
class Archive {
 public:
  /// To save, after what `written` holds. A string that is used again keeps its memory.
  static Archive saving(std::string written = {}) { return {std::move(written), {}, false}; }
  /// To restore. Each call throws an Error if the bytes do not suit it.
  static Archive restoring(std::string_view bytes) { return {{}, bytes, true}; }

  template <class... Numbers>
  void numbers(Numbers&... each) {
    (number(each), ...);
  }

  /// The length of a list that follows.
  std::size_t count(std::size_t size) {
    auto saved = static_cast<Index>(size);
    number(saved);
    require(!is_restoring_ || (saved >= 0 && saved <= std::ssize(unread_) / Index{sizeof(double)}));
    return saved;
  }

  /// From `least` to `most` whole frames.
  void frames(std::vector<double>& values, Index width, Frames least = 0, Frames most = INT64_MAX) {
    values.resize(count(values.size()));
    const Frames whole = std::ssize(values) / width;
    require(std::ssize(values) % width == 0 && whole >= least && whole <= most);
    if (!is_restoring_) {
      written_.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
      return;
    }
    for (double& value : values) number(value);
  }

  static void require(bool holds) {
    if (!holds) throw Error("the saved time base does not fit this signal", "start a new stream");
  }

  std::string bytes() && { return std::move(written_); }

 private:
  Archive(std::string written, std::string_view unread, bool is_restoring)
      : written_(std::move(written)), unread_(unread), is_restoring_(is_restoring) {}

  template <class Number>
  void number(Number& target) {
    auto value = static_cast<double>(target);
    if (!is_restoring_) {
      written_.append(reinterpret_cast<const char*>(&value), sizeof value);
      return;
    }
    require(unread_.size() >= sizeof value);
    std::memcpy(&value, unread_.data(), sizeof value);
    unread_.remove_prefix(sizeof value);
    require(std::is_floating_point_v<Number> || std::abs(value) <= 0x1p54);
    target = static_cast<Number>(value);
  }

  std::string written_;
  std::string_view unread_;
  bool is_restoring_;
};

}  // namespace pl
