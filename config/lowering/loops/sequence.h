#pragma once

#include "config/lowering/builder.h"

namespace pl::lowering {

/// A list of tensors, as a loop gathers its results in. It has no node: its items are known while loading.
struct Sequence {
  /// One item, or a run of them that lie along the first axis. A run may be as long as the clip.
  struct Piece {
    Value value;
    bool is_run = false;
  };

  CountedVector<Piece> pieces;

  Length length() const;
  /// Whether the number of items depends on the clip's length.
  bool runs_along_time() const { return !length().constant(); }
  /// The same items, each in a piece of its own. Throws if it runs along time.
  Sequence itemised() const;
  /// The items side by side on a new axis.
  Value stacked(Index axis) const;
  /// The items end to end along an axis of theirs.
  Value joined(Index axis) const;
};

Value as_value(Builder& builder, Sequence sequence);
/// Throws if the value is a tensor.
const Sequence& sequence_in(const Value& value);

}  // namespace pl::lowering
