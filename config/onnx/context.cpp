#include "config/onnx/context.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "ops/time/crop.h"

namespace pl::onnx {
namespace {

constexpr std::string_view kAddContext = "add --context ";

/// The nearest context under which each window keeps whole frames, and no more than the model gives.
Error context_does_not_fit(std::string_view cause, const Window& window, Ratio rate, Index frames) {
  const Frames most = std::min(window.stride, rate.inverse().floor_of(frames));
  const Frames step = std::max<Frames>(most / rate.down, 1) * rate.down;
  if (step > window.taps || rate.floor_of(step) > frames) return {cause, "use a longer window"};
  const Frames before =
      std::min(round_up(window.pad_before, rate.down), (window.taps - step) / rate.down * rate.down);
  return {cause, fmt::format("{2}{0},{1} (\"context\": [{0}, {1}] in a pipeline)", before,
                             window.taps - step - before, kAddContext)};
}

/// A model that keeps the length of its window keeps the clip's, even if it was exported with a fixed pad.
Length whole_length(const Value& result, const TimeAxis& time, const Window& window) {
  const bool keeps_length =
      Ratio::nearest(time.length.slope()) == Ratio{} && result.shape[time.axis] == window.taps;
  return keeps_length ? Length::variable() : time.length;
}

}  // namespace

Frames reach_past_clip(const Value& result, const TimeAxis& time, const Window& window) {
  const Ratio rate = Ratio::nearest(time.length.slope());
  const Length covered =
      (Length::variable() * static_cast<double>(rate.up) / static_cast<double>(rate.down)).ceil();
  const double surplus = (whole_length(result, time, window) - covered).range().second;
  return rate.inverse().ceil_of(std::max<Frames>(as_setting(surplus), 0));
}

Value join_windows(const Value& result, const TimeAxis& time, const Window& window) {
  const Index frames = result.shape[time.axis];
  const Ratio rate = Ratio::nearest(time.length.slope());
  if (window.stride % rate.down != 0 || window.pad_before % rate.down != 0) {
    throw context_does_not_fit(
        fmt::format(
            "its frames line up with the input's only every {}, and neither the context before nor the "
            "step from window to window may fall between",
            rate.down),
        window, rate, frames);
  }
  const Index kept = rate.floor_of(window.stride);
  if (kept > frames) {
    throw context_does_not_fit(
        fmt::format("a window gives {} frames of it, and has to give {} to reach the next", frames, kept),
        window, rate, frames);
  }
  // A model that pads nothing comes up short at the end of a window, by more than the context there may
  // cover. Then each call gives earlier frames, and those from before the clip are dropped.
  const Index context = rate.floor_of(window.pad_before);
  const Index first = std::min(context, frames - kept);
  const Length calls = Length::variable().through(window);
  Value run = part(result, time.axis, first, first + kept);
  run.time = TimeAxis{time.axis, calls, kept};

  const Length whole = whole_length(result, time, window);
  const Length length = min(whole, calls * static_cast<double>(kept) - static_cast<double>(context - first));
  return along_time(with_plain_time(run), make_crop_to(context - first, result.builder->in_pipeline(length)),
                    length);
}

std::optional<Shape> advised_context(const Error& error) {
  const std::string_view text = error.what();
  const std::size_t at = text.rfind(kAddContext);
  if (at == std::string_view::npos) return std::nullopt;
  Shape context(2);
  const char* end = text.data() + text.size();
  const char* comma = std::from_chars(text.data() + at + kAddContext.size(), end, context[0]).ptr;
  const bool is_read = comma != end && std::from_chars(comma + 1, end, context[1]).ec == std::errc{};
  return is_read && context[0] >= 0 && context[1] >= 0 && std::max(context[0], context[1]) <= INT32_MAX
             ? std::optional(context)
             : std::nullopt;
}

}  // namespace pl::onnx
