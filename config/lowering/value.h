#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "config/lowering/literal.h"
#include "config/lowering/positions/formula.h"
#include "engine/counted_vector.h"
#include "engine/graph.h"
#include "pulse/time/length.h"

namespace pl::lowering {

class Builder;
struct Pending;
struct Scores;
struct Sequence;

using Lengths = CountedVector<Length>;

/// Where time lies in a model's tensor. Exporters fold it into a batch, so it is one factor of an axis,
/// whose size is outer x length x inner. [2, T, 6] reshaped to [6T, 2] has an outer factor of 2 and an inner
/// one of 3 on axis 0, and its frames are [6, 2].
struct TimeAxis {
  Index axis;
  Length length;
  Index inner = 1;
};

/// A second axis that holds time, so that the tensor has a number for each pair of frames: a mask, or
/// attention's scores. Such a tensor never gets a node, and only the ops that attention needs accept it.
struct Pairs {
  /// It comes after the value's own time axis. Both hold time alone.
  TimeAxis second;
  /// What it takes from the signal, if anything. See attention/scores.h.
  std::shared_ptr<const Scores> scores;
};

/// A tensor of the model, as the importer knows it. With a `time`, it is a signal, or a constant that is the
/// same in every frame. Without one, it is a constant, a shape, something computed from one window of the
/// signal, or the result of a reduction over all of time.
struct Value {
  Builder* builder = nullptr;
  Element element = Element::Float;
  /// The tensor's shape if time had a length of 1: the shape of a frame.
  Shape shape;
  std::optional<TimeAxis> time;

  NodeId node = -1;
  /// The node's elements are in the order of these axes, so that a transpose costs nothing until an op
  /// needs another order.
  Shape order;
  /// For a function of frame numbers, its elements in row-major order. There is no node. See positions/.
  std::shared_ptr<const Formulas> formulas;
  std::optional<Pairs> pairs;
  /// For a shape that depends on the clip's length, its elements in row-major order. There is no node.
  Lengths symbols;
  /// For such a shape, or a constant, that holds only for a long clip: its true value, as a result at flush.
  /// See onnx/short_clips.h.
  std::shared_ptr<const Value> for_any_clip;
  /// If one of these is set, the node is only a placeholder, and the importer hands the value just to the ops
  /// that know its kind. See loops/sequence.h and statistics/pending.h.
  std::shared_ptr<const Sequence> sequence;
  std::shared_ptr<const Pending> pending;

  Index rank() const { return std::ssize(shape); }
  Index size() const { return element_count(shape); }
  bool is_symbolic() const { return !symbols.empty(); }
  bool has_time_on(Index axis) const {
    return (time && time->axis == axis) || (pairs && pairs->second.axis == axis);
  }
  /// Whether it is a shape or a formula that depends on the clip's length.
  bool reads_length() const;
  /// Whether the node is a constant, as it may be with a time axis too.
  bool has_constant_node() const;
  bool is_constant() const { return !time && has_constant_node(); }
  /// Whether it is the same at every position along time, so that it can be cut into frames of any size. It
  /// has a time axis.
  bool fits_any_framing() const { return has_constant_node() && shape[time->axis] == 1; }
  /// The elements of a frame that come after time, in row-major order. It has a time axis.
  Index elements_after_time() const { return time->inner * element_count(shape, time->axis + 1, rank()); }

  /// `order`, with `first` moved to the front.
  Shape order_led_by(Index first) const;
  /// `order` without the axes of size 1, whose places in it make no difference.
  Shape order_without_units() const;

  /// The size of an axis in the model's whole tensor.
  Length dimension(Index axis) const;
  Lengths dimensions() const;
  /// A frame of it, as though there were no time axis.
  Value framewise() const;
  /// `axis`, counted from the start. Throws if it is out of range.
  Index axis(Index axis) const { return checked_axis(axis, rank()); }

  /// These throw unless the value is known while loading.
  Tensor tensor() const;
  Shape integers() const;
  Index integer() const;
  double number() const;
  Lengths lengths() const;

  static Index checked_axis(Index axis, Index rank);
  /// Also throws if one is named twice.
  static Shape checked_axes(Shape axes, Index rank);
};

/// A constant of ones, with the shape and the time axis of `x`.
Value ones_like(const Value& x, Element element);

/// A model's number as a size or a position, held within a range in which sums cannot overflow. Exporters
/// write INT64_MAX for "to the end".
Index as_setting(double number);

/// Throws an Error saying that the model is malformed, and how, unless `holds`.
void require(bool holds, std::string_view problem);

/// Refuses something that needs the whole clip, and suggests a window.
[[noreturn]] void refuse_streaming(std::string_view cause);

/// Refuses something that is done to a value with two time axes, or would make one, and is no part of
/// attention.
[[noreturn]] void refuse_pairs();

}  // namespace pl::lowering
