#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/op.h"

namespace pl {

/// The least and the greatest of some values. NaN and infinity do not count.
struct Range {
  double low = INFINITY;
  double high = -INFINITY;

  bool empty() const { return low > high; }
  void include(double value) {
    if (std::isfinite(value)) include(Range{value, value});
  }
  void include(const Range& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
  /// Where a value lies, from 0 to 1. The middle, if the range is one point.
  double fraction_of(double value) const {
    return high > low ? std::clamp((value / 2 - low / 2) / (high / 2 - low / 2), 0.0, 1.0) : 0.5;
  }
};

/// A signal of any length in a bounded grid: a column for each run of frames, and in it a Range for each
/// row. Whenever the grid fills, neighbouring columns merge.
class Summary {
 public:
  /// `most_columns` is even.
  Summary(Index rows, Index most_columns)
      : rows_(rows), most_columns_(most_columns), cells_(rows * most_columns) {}

  /// The column in which to include the next frame's values.
  std::span<Range> add_frame() {
    if (frames_ == most_columns_ * frames_per_column_) merge_columns();
    return std::span(cells_).subspan(frames_++ / frames_per_column_ * rows_, rows_);
  }

  Frames frames() const { return frames_; }
  Index rows() const { return rows_; }
  Index columns() const { return ceil_div(frames_, frames_per_column_); }
  /// The frame at which a column begins; for the one past the last, the end.
  Frames first_frame(Index column) const { return std::min(column * frames_per_column_, frames_); }
  const Range& at(Index column, Index row) const { return cells_[column * rows_ + row]; }

 private:
  void merge_columns() {
    std::vector<Range> merged(cells_.size());
    for (Index column = 0; column < most_columns_; ++column) {
      for (Index row = 0; row < rows_; ++row) merged[column / 2 * rows_ + row].include(at(column, row));
    }
    cells_ = std::move(merged);
    frames_per_column_ *= 2;
  }

  Index rows_;
  Index most_columns_;
  std::vector<Range> cells_;
  Frames frames_per_column_ = 1;
  Frames frames_ = 0;
};

}  // namespace pl
