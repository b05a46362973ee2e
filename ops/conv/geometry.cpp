#include "ops/conv/geometry.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

/// Outputs [begin, begin + count) along one axis, whose valid taps are [first_tap, first_tap + taps).
struct Run {
  Index begin;
  Index count;
  Index first_tap;
  Index taps;
};

CountedVector<Run> runs_along(const Window& window, Index size) {
  spend_work(static_cast<double>(window.length(size)) * cost::kDivision);
  CountedVector<Run> runs;
  for (Index position = 0; position < window.length(size); ++position) {
    const Index start = window.start(position);
    const Index first = std::clamp<Index>(ceil_div(-start, window.dilation), 0, window.taps);
    const Index taps = std::clamp(ceil_div(size - start, window.dilation), first, window.taps) - first;
    if (runs.empty() || runs.back().first_tap != first || runs.back().taps != taps) {
      runs.push_back({position, 0, first, taps});
    }
    ++runs.back().count;
  }
  return runs;
}

}  // namespace

Geometry::Geometry(const Shape& input, std::span<const Window> axes) {
  const Shape input_strides = strides_of(input);
  std::vector<CountedVector<Run>> runs;
  Shape run_counts, kernel, tap_steps, window_steps;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    runs.push_back(runs_along(axes[axis], input[axis]));
    run_counts.push_back(std::ssize(runs.back()));
    output_.push_back(axes[axis].length(input[axis]));
    kernel.push_back(axes[axis].taps);
    tap_steps.push_back(checked_product(axes[axis].dilation, input_strides[axis]));
    window_steps.push_back(checked_product(axes[axis].stride, input_strides[axis]));
  }
  if (element_count(output_) == 0) return;
  const Shape output_strides = strides_of(output_);
  const Shape kernel_strides = strides_of(kernel);

  Shape choice(axes.size());
  do {
    Shape box, valid;
    Tap corner{0, 0};
    Strip strip{std::ssize(zones_), 1, 0, 0, 0, 0};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const Run& run = runs[axis][choice[axis]];
      box.push_back(run.count);
      valid.push_back(run.taps);
      corner = {corner.index + run.first_tap * kernel_strides[axis],
                corner.offset + run.first_tap * tap_steps[axis]};
      strip.input += axes[axis].start(run.begin) * input_strides[axis];
      strip.output += run.begin * output_strides[axis];
    }
    CountedVector<Tap>& taps = zones_.emplace_back();
    taps.reserve(element_count(valid));
    for_each_offset(valid, kernel_strides, [&](Index index) {
      taps.push_back({corner.index + index, corner.offset});
    });
    for_each_offset(valid, tap_steps,
                    [tap = taps.begin()](Index offset) mutable { tap++->offset += offset; });

    if (!box.empty()) {
      // An inner axis keeps a strip's rows close in memory, so a long enough one beats the longest.
      constexpr Index kLongEnough = 32;
      const auto longest = std::max_element(box.rbegin(), box.rend(), [&](Index a, Index b) {
        return std::min(a, kLongEnough) < std::min(b, kLongEnough);
      });
      const auto axis = box.rend() - longest - 1;
      strip.rows = std::exchange(*longest, 1);
      strip.input_step = window_steps[axis];
      strip.output_step = output_strides[axis];
    }
    Index next = std::ssize(strips_);
    for_each_offset(box, window_steps, [&](Index offset) { strips_.emplace_back(strip).input += offset; });
    for_each_offset(box, output_strides, [&](Index offset) { strips_[next++].output += offset; });
  } while (next_position(choice, run_counts));
}

Shape windowed_shape(const Shape& input, std::span<const Window> axes) {
  Shape output;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Window& window = axes[axis];
    output.push_back(window.length(input[axis]));
    if (output.back() > 0 || input[axis] == 0) continue;
    throw Error(fmt::format("the kernel spans {} along frame axis {}, which has only {} with its padding",
                            window.extent(), axis, input[axis] + window.pad_before + window.pad_after),
                "pad that axis more, or use a smaller kernel or dilation");
  }
  return output;
}

Window with_padding(Window window, Padding padding, std::optional<Index> size) {
  const Index extent = checked_product(window.taps - 1, window.dilation) + 1;
  if (padding.mode == Padding::Mode::Explicit || padding.mode == Padding::Mode::Causal) {
    window.pad_before = padding.mode == Padding::Mode::Causal ? extent - 1 : padding.before;
    window.pad_after = padding.after;
    return window;
  }
  // The total depends on how many positions the last stride covers: from 1 to `stride`.
  const auto total = [&](Index last) { return std::max<Index>(extent - last, 0); };
  const auto leading = [&](Index last) {
    return (total(last) + (padding.mode == Padding::Mode::SameLower)) / 2;
  };
  const Index last = size ? (*size + window.stride - 1) % window.stride + 1 : 1;
  if (!size && leading(1) != leading(window.stride)) {
    throw Error(fmt::format("with a stride of {} along time, 'same' padding puts from {} to {} frames first, "
                            "depending on the clip's length, which a stream does not know",
                            window.stride, leading(window.stride), leading(1)),
                fmt::format("use explicit padding, such as [{}, {}]", leading(window.stride),
                            extent - 1 - leading(window.stride)));
  }
  window.pad_before = leading(last);
  window.pad_after = total(last) - leading(last);
  return window;
}

Window with_ceil_mode(Window window) {
  window.pad_after = std::min(window.pad_after + window.stride - 1, window.extent() - 1);
  return window;
}

Tensor pad_in_time(const Tensor& clips, const Window& window, const Tensor& fill) {
  if (window.pad_before == 0 && window.pad_after == 0) return clips;
  Shape shape = clips.shape();
  const Frames length =
      std::exchange(shape[1], std::max<Frames>(shape[1] + window.pad_before + window.pad_after, 0));
  Tensor padded(shape, clips.dtype());
  const Tensor frame = fill.cast(clips.dtype()).broadcast_to({shape.begin() + 2, shape.end()});
  const Index bytes = frame.size() * size_of(frame.dtype());
  for (Index clip = 0; clip < shape[0]; ++clip) {
    for (Frames t = 0; t < shape[1]; ++t) {
      const Frames source = t - window.pad_before;
      const bool inside = source >= 0 && source < length;
      std::memcpy(padded.bytes() + (clip * shape[1] + t) * bytes,
                  inside ? clips.bytes() + (clip * length + source) * bytes : frame.bytes(), bytes);
    }
  }
  return padded;
}

}  // namespace pl
