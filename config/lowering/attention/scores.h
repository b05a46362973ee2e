#pragma once

#include <array>
#include <functional>

#include "config/lowering/builder.h"
#include "config/lowering/positions/evaluation.h"

namespace pl::lowering {

/// A term of the scores that each query computes for each distance to a key, as relative positions do.
struct RelativeTerm {
  /// The term as a signal with the scores' shape and one more axis, for these distances from query to key.
  /// They are not known until the mask is.
  std::function<Value(Stretch distances)> at;
  /// How many functions `at` has been wrapped in.
  int depth = 0;

  RelativeTerm then(const std::function<Value(const Value&)>& function) const;
};

/// Transformer-XL's shift, while it is under way. The model multiplies each query by a table of all
/// distances, and then slides row i of the result by i places. It does that without a loop: it pads the rows,
/// and reads the same memory back with rows that are one shorter. With 3 frames and the distances -2 ... 2:
///
///     padded rows, pitch 6             read at pitch 5, from element 3
///     . -2 -1  0  1  2                  0  1  2  . -2
///     . -2 -1  0  1  2                 -1  0  1  2  .
///     . -2 -1  0  1  2                 -2 -1  0  1  2       and the first 3 columns are kept
///
/// So it is enough to follow the two pitches and the offset through each pad, reshape and slice.
struct Shift {
  /// The product of query i and row p of the table is at i x `pitch` + p + `offset` in memory.
  Length pitch;
  Length offset;
  /// The value's element (i, c) is at i x `view_pitch` + c.
  Length view_pitch;
};

/// What a value with two time axes takes from the signal. No stream could hold such a value, so it is never
/// computed. The importer only keeps track of what it would be:
///
///     capped(scale x factors[0] . factors[1])  +  relative terms  +  the value's formulas
///
/// Ops that keep that form are accepted, and all others refuse. After a softmax the same parts stand for the
/// weights. When those multiply a signal, the formulas tell the band, and one `attention` op does it all.
struct Scores {
  /// How far a softmax has got. A model may write out its steps; see softmax.h.
  enum class Stage {
    Raw,
    Centred,  ///< less the greatest of each query's
    Powers,   ///< the exponentials of either of those
    Weights,
  };

  /// Signals with the value's shape and one more axis, which the product sums. Factor n has time on the
  /// value's time axis n. Either may turn out to be the keys.
  std::optional<std::array<Value, 2>> factors;
  double scale = 1;
  std::optional<double> cap;
  std::vector<RelativeTerm> relative;
  /// Whether the relative terms are inside the cap.
  bool caps_relative = false;
  std::optional<Shift> shift;
  Stage stage = Stage::Raw;
  /// Which of the two time axes is that of the keys, once a step of the softmax has run along it.
  std::optional<int> key_side;
};

inline bool has_scores(const Value& x) { return x.pairs && x.pairs->scores; }
inline bool is_at(Scores::Stage stage, const Value& x) {
  return has_scores(x) && x.pairs->scores->stage == stage;
}
/// Whether it is scores that have been through a softmax, or through its exponential.
inline bool is_weights(const Value& x) {
  return is_at(Scores::Stage::Powers, x) || is_at(Scores::Stage::Weights, x);
}

/// Whether any of the formulas that are added to these scores is not zero.
bool has_bias(const Value& x);

/// `x` with other scores, and the same formulas.
Value with_scores(Value x, Scores scores);

/// Scores with formulas of zero.
Value make_scores(Builder& builder, const Shape& shape, const std::vector<TimeAxis>& times, Element element,
                  Scores scores);

[[noreturn]] void refuse_mask_from_signal();

// Elementwise ops, where at least one operand has scores.
Value apply_to_scores(const Unary& function, const Value& x);
Value apply_to_scores(Binary function, const Value& x, const Value& y);
Value where_with_scores(const Value& condition, const Value& if_true, const Value& if_false);

}  // namespace pl::lowering
