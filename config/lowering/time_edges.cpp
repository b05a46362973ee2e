// The parts of time.h that cut or extend an axis.

#include <algorithm>
#include <cmath>

#include "config/lowering/attention/relative.h"
#include "config/lowering/attention/scores.h"
#include "config/lowering/elementwise.h"
#include "config/lowering/indexing/last_frames.h"
#include "config/lowering/movement.h"
#include "config/lowering/positions/along_time.h"
#include "config/lowering/positions/positional.h"
#include "config/lowering/positions/tables.h"
#include "config/lowering/time.h"
#include "ops/math/arithmetic.h"
#include "ops/shape/rearrange.h"
#include "ops/time/crop.h"

namespace pl::lowering {
namespace {

constexpr double kToTheEnd = 2e9;

Index whole(const Length& length, std::string_view otherwise) {
  if (!length.constant()) refuse_streaming(otherwise);
  return as_setting(*length.constant());
}

/// Throws unless `frames` is small enough for a time rule, whose sums must not overflow.
Index bounded(Index frames) {
  require(frames >= -INT32_MAX && frames <= INT32_MAX, "a pad or a bound along time is out of range");
  return frames;
}

Shape slice_indices(Index size, Index start, Index end, Index step) {
  const auto clamped = [&](Index bound, Index least, Index most) {
    return std::max(least, std::min(bound < 0 ? bound + size : bound, most));
  };
  const Index first = clamped(start, 0, step > 0 ? size : size - 1);
  const Index stop = step > 0 ? clamped(end, 0, size) : clamped(end, -1, size - 1);
  Shape indices;
  for (Index i = first; size > 0 && (step > 0 ? i < stop : i > stop); i += step) indices.push_back(i);
  return indices;
}

/// Frames [start, stop) of plain time.
Value crop(const Value& x, Index start, const Length& stop) {
  const Length& length = x.time->length;
  const Length kept = min(stop, length) - static_cast<double>(start);
  if (kept == length) return x;
  if (const auto cut = (length - min(stop, length)).constant())
    return along_time(x, make_crop(start, bounded(std::llround(*cut))), kept);
  if (std::abs(kept.slope() - length.slope()) > 1e-9 || !kept.is_monotone()) {
    refuse_streaming(kept.slope() == 0 ? "it keeps only the first frames of the clip"
                                       : "it keeps a share of the clip that depends on its length");
  }
  return along_time(x, make_crop_to(start, x.builder->in_pipeline(kept)), kept);
}

/// Frames [start, stop) of plain time, as a tensor with no time axis.
Value first_frames(const Value& x, Index start, Index stop) {
  const Index axis = x.time->axis;
  const Value windows = unfold(x, axis, {.taps = stop - start, .pad_before = -start});
  x.builder->keep_first_frame(windows.node);
  return squeeze(windows.framewise(), {axis});
}

/// Where a slice begins and ends, counted from the start of the clip.
struct Bounds {
  Length start;
  Length end;
};

/// A window has a known size, so any bounds are fixed distances from its two ends.
Bounds bounds_in_window(const Bounds& given, const Length& size, Frames window) {
  const auto frames = static_cast<double>(size.frames_at(window));
  const auto position = [&](const Length& bound) {
    const double at = bound.at(window);
    return std::clamp(at < 0 ? at + frames : at, 0.0, frames);
  };
  return {position(given.start), size - (frames - position(given.end))};
}

/// Resolves the two ways in which a model names the end of the clip: a huge number, and a negative one. The
/// latter may follow the length, as in x[-n:] where n is the length of a shorter branch.
Bounds resolve_bounds(const Value& x, Index axis, Bounds bounds) {
  const Length size = x.dimension(axis);
  const ClipTerms& clip = x.builder->clip();
  if (clip.in_window) bounds = bounds_in_window(bounds, size, *clip.fixed_length);
  const double farthest = clip.fixed_length ? size.at(*clip.fixed_length) : kToTheEnd;
  if (bounds.end.constant() >= farthest) bounds.end = size;
  for (Length* bound : {&bounds.start, &bounds.end}) {
    if (bound->slope() < 0 || (bound->slope() == 0 && bound->range().second < 0)) *bound = *bound + size;
  }
  return bounds;
}

/// Only positions can be reversed, as a table of distances may be.
Value reverse_time(const Value& x, Index axis, const Bounds& given, Index step) {
  const bool is_whole =
      step == -1 && given.start == Length(-1) && given.end.constant().value_or(0) <= -kToTheEnd;
  const std::optional<Value> reversed = is_whole ? reverse_positions(x, axis) : std::nullopt;
  if (!reversed) refuse_streaming("it reverses time");
  return *reversed;
}

/// A slice along time is one of four things: all of the clip, its last few frames, its first few, or a crop
/// of both ends. Only the first and the last of those are still signals.
Value slice_time(const Value& value, Index axis, const Bounds& given, Index step) {
  if (step < 0) return reverse_time(value, axis, given, step);
  const Length size = value.dimension(axis);
  const auto [start, end] = resolve_bounds(value, axis, given);
  const bool reaches_end = min(end, size) == size;
  if (start == Length(0) && reaches_end && step == 1) return value;
  if (has_scores(value) && step == 1) return shift_by_slicing(value, axis, start, end);
  if (const std::optional<Value> known = slice_positions(read_tiles(value), axis, start, end, step))
    return *known;

  const Value x = with_plain_time(value);
  if (const std::optional<double> count = (size - start).constant(); count > 0.0) {
    const Value last = last_frames(x, bounded(std::llround(*count)));
    return slice(last, axis, 0, max(min(end, size) - start, Length(0)), step);
  }

  const Index first =
      bounded(whole(start, "the first frame that it keeps depends on the length of the clip"));
  if (!x.builder->clip().fixed_length && end.constant() > start.constant())
    return slice(first_frames(x, first, bounded(std::llround(*end.constant()))), axis, 0, end, step);

  const Value kept = crop(x, first, end);
  return step == 1 ? kept : squeeze(unfold(kept, axis, {.stride = bounded(step)}), {axis + 1});
}

Value pad_time(const Value& value, const Length& before, const Length& after, PadMode mode, double fill) {
  if (mode == PadMode::Wrap) refuse_streaming("it pads the start of the clip with its end");
  Value x = with_plain_time(value);
  const Index front = bounded(whole(before, "its padding at the start depends on the length of the clip"));
  if (after.slope() != 0) refuse_streaming("its padding grows or shrinks with the length of the clip");
  x = crop(x, std::max<Index>(-front, 0), x.time->length + min(after, Length(0)));

  const Length back = max(after, Length(0));
  PadParams params{std::max<Index>(front, 0), bounded(std::llround(back.range().second)), mode, fill};
  if (params.before == 0 && params.after == 0) return x;
  const Length length = x.time->length + back + static_cast<double>(params.before);
  if (!back.constant()) {
    if (!length.is_monotone()) refuse_streaming("a longer clip would be padded to a shorter length");
    params.length = x.builder->in_pipeline(length);
  }
  return along_time(x, make_pad(std::move(params)), length);
}

/// Puts `first`, a few frames made from the start of the clip, in front of `x`. It pads `x` with zeros, and
/// adds a signal that is those frames and then zeros.
Value lead_in(const Value& x, const Value& first) {
  Builder& builder = *x.builder;
  const Index axis = x.time->axis;
  Value padded = pad_time(x, first.dimension(axis), 0, PadMode::Constant, 0);
  Shape shape = padded.shape;
  shape[axis] = first.shape[axis];
  require(first.shape == shape, "its inputs differ on another axis than the one that it joins");
  const Shape order = padded.order_led_by(axis);
  const NodeId rest = builder.stored(padded, order);
  const NodeId run = builder.spread_first_frame(builder.stored(first, order, x.element), rest, shape[axis]);
  const NodeId sum =
      builder.add(make_arithmetic(Binary::Add), {rest, builder.shaped(run, permuted(padded.shape, order))});
  return builder.wrap(sum, x.element, padded.shape, padded.time, order);
}

/// A constant that is joined to a signal along time is padding, if it holds one number throughout. Any other
/// constant, or the clip's first frames, may also go in front, and the clip's last ones behind.
Value pad_with(const Value& x, const Value& constant, bool in_front) {
  const Index axis = x.time->axis;
  if (in_front && !constant.time && x.builder->is_first_frame(constant.node))
    return constant.size() == 0 ? x : lead_in(x, constant);
  if (!in_front && !constant.time && constant.size() > 0) {
    const Length count = constant.dimension(axis);
    if (const std::optional<Value> tail = at_end_of_zeros(constant, axis, x.dimension(axis) + count)) {
      const Value padded = pad_time(x, 0, count, PadMode::Constant, 0);
      require(tail->shape == padded.shape, "its inputs differ on another axis than the one that it joins");
      return padded + *tail;
    }
  }
  if (!constant.has_constant_node()) refuse_streaming("it joins signals end to end");
  const std::vector<double> values = constant.framewise().tensor().to_vector();
  if (values.empty()) return x;
  if (std::count(values.begin(), values.end(), values.front()) != std::ssize(values)) {
    if (!in_front || constant.time)
      refuse_streaming("it joins the signal to constant frames that differ from one another");
    // Such frames, as a conv's initial cache, are added to the first frames of the signal padded with zeros.
    const Value padded = pad_time(x, constant.dimension(axis), 0, PadMode::Constant, 0);
    return lead_in(x, first_frames(padded, 0, constant.shape[axis]) + constant);
  }
  const Length frames = constant.dimension(axis);
  return pad_time(x, in_front ? frames : 0, in_front ? 0 : frames, PadMode::Constant, values.front());
}

/// Masks are stacked along a fixed axis. A column that is put before scores is the pad of a shift.
Value concat_pairs(const std::vector<Value>& parts, Index axis) {
  if (parts.size() == 2 && has_scores(parts[1]) && !parts[0].has_time_on(axis))
    return shift_by_padding(parts[1], axis, parts[0].dimension(axis), 0);
  for (const Value& part : parts) {
    if (part.has_time_on(axis)) refuse_pairs();
  }
  return rearrange(parts, {}, [&](const std::vector<Tensor>& in) { return concatenate(in, axis); });
}

}  // namespace

Value slice(const Value& x, Index axis, const Length& start, const Length& end, Index step) {
  require(step != 0, "its step is zero");
  if (x.has_time_on(axis)) return slice_time(x, axis, {start, end}, step);
  if (step > 0 && (!start.constant() || !end.constant())) {
    if (const std::optional<Value> rows = slice_table(x, axis, start, end, step)) return *rows;
  }
  const Index size = x.shape[axis];
  const auto bound = [&](const Length& length) {
    return whole(length, "it slices a fixed tensor by the length of the clip");
  };
  return take(x, axis, slice_indices(size, bound(start), bound(end), std::clamp(step, -size - 1, size + 1)));
}

Value pad(const Value& x, Index axis, const Length& before, const Length& after, PadMode mode,
          const Value& fill) {
  if (before == Length(0) && after == Length(0)) return x;
  if (has_scores(x)) return shift_by_padding(x, axis, before, after);
  if (x.has_time_on(axis)) {
    const std::optional<Value> known =
        mode == PadMode::Constant ? pad_positions(x, axis, before, after, fill.number()) : std::nullopt;
    return known ? *known : pad_time(x, before, after, mode, fill.number());
  }
  constexpr std::string_view kVaries = "it pads a fixed axis by the length of the clip";
  const Index front = bounded(whole(before, kVaries));
  const Index back = bounded(whole(after, kVaries));
  require(fill.size() == 1, "its padding value is not one number");
  return rearrange({x, fill}, x.time, [&](const std::vector<Tensor>& in) {
    return pad_axis(in[0], axis, front, back, mode, in[1].at(0));
  });
}

Value concat(std::vector<Value> parts, Index axis) {
  for (const Value& part : parts) require(part.rank() == parts[0].rank(), "its inputs differ in rank");
  if (parts.size() == 1) return parts[0];
  if (std::any_of(parts.begin(), parts.end(), [](const Value& part) { return part.pairs.has_value(); }))
    return concat_pairs(parts, axis);
  if (const std::optional<Value> known = concat_positions(parts, axis)) return *known;
  const auto signal = std::find_if(parts.begin(), parts.end(), [&](const Value& part) {
    return part.has_time_on(axis) && part.time->length.slope() > 0;
  });
  if (signal != parts.end()) {
    Value x = *signal;
    for (auto part = signal; part != parts.begin();) x = pad_with(x, *--part, true);
    for (auto part = signal + 1; part != parts.end(); ++part) x = pad_with(x, *part, false);
    return x;
  }
  const std::optional<TimeAxis> time = align_time(parts);
  if (time) {
    Shape spread(parts[0].rank(), 1);
    for (const Value& part : parts) spread[time->axis] = std::max(spread[time->axis], part.shape[time->axis]);
    for (Value& part : parts) part = expand(part, spread);
  }
  return rearrange(parts, time, [&](const std::vector<Tensor>& in) { return concatenate(in, axis); });
}

}  // namespace pl::lowering
