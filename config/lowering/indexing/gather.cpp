#include "config/lowering/indexing/gather.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/lowering/movement.h"
#include "config/lowering/positions/course.h"
#include "config/lowering/positions/evaluation.h"
#include "config/lowering/time.h"
#include "engine/limits.h"
#include "ops/time/gather.h"
#include "pulse/time/ratio.h"

namespace pl::lowering {
namespace {

constexpr std::string_view kUnsteadyReads = "it picks frames by indices that do not advance steadily";
constexpr std::string_view kFromTheEnd = "it picks frames counted from the end of the clip";

/// For indices that are i x stride + offsets in frame i: an identity, a crop, or a sliding window. The picks
/// are on a new axis after time.
std::optional<Value> gather_window(const Value& data, const Formulas& indices, const Length& count) {
  const Index stride = as_setting((indices.front().at(1) - indices.front().at(0)).offset());
  const Formula advance = Formula::frame(0, count) * static_cast<double>(stride);
  Shape offsets;
  for (const Formula& index : indices) {
    const std::optional<double> offset = (index - advance).constant();
    if (!offset || stride < 1) return std::nullopt;
    offsets.push_back(as_setting(*offset));
  }
  const Index first = *std::min_element(offsets.begin(), offsets.end());
  if (first < 0) refuse_streaming(kFromTheEnd);
  for (Index& offset : offsets) offset -= first;
  const Window window{
      .taps = *std::max_element(offsets.begin(), offsets.end()) + 1, .stride = stride, .pad_before = -first};
  const Index axis = data.time->axis;
  return take(slice(unfold(data, axis, window), axis, 0, count), axis + 1, offsets);
}

/// Throws unless the clip's end does just this to the indices: it holds those that would pass the data's last
/// frame at that frame. Only the last few can be affected, and they repeat with the clip's length, so it
/// tries every short clip, and one period of very long ones.
void check_end(const Formulas& indices, const Interior& interior, const Course& course, const Length& count,
               const Length& size) {
  const Formulas both = [&] {
    Formulas all = indices;
    all.insert(all.end(), interior.formulas.begin(), interior.formulas.end());
    return all;
  }();
  const PositionProgram program = compile(both);
  CountedVector<double> registers(program.instructions.size());
  const auto clip_frames = [&](Frames frames) {
    return as_setting(static_cast<double>(frames) / count.slope()) + 1;
  };
  const Frames tail = as_setting(count.range().second + count.slope() * static_cast<double>(interior.wait)) +
                      course.period + 1;
  const Frames lengths = std::lcm(interior.period, size.period());
  const Frames growth = std::llround(count.slope() * static_cast<double>(lengths));
  const Frames period = checked_product(lengths, course.period / std::gcd(course.period, growth));

  const auto check = [&](Frames clip, bool is_long) {
    const auto last = static_cast<double>(size.frames_at(clip) - 1);
    const Frames end = count.frames_at(clip);
    const Frames checked = std::min(end, std::max(tail, course.period));
    spend_work(static_cast<double>(checked + 1) * static_cast<double>(registers.size()) * cost::kDivision);
    for (Frames i = end - checked; i < end; ++i) {
      program.run(i, 0, clip, registers.data());
      for (std::size_t n = 0; n < indices.size(); ++n) {
        const double index = registers[program.results[n]];
        // The model itself may have no result for a short clip.
        if (!is_long && (index > last || last < 0)) continue;
        require(index <= last, "it picks frames past the end of the clip");
        if (index != std::min(registers[program.results[indices.size() + n]], last))
          refuse_streaming("the frames that it picks near the end of the clip are not simply the last one");
      }
    }
  };
  constexpr Frames kVeryLong = Frames{1} << 26;
  const Frames shortest_steady = clip_frames(course.frames() + std::abs(tail)) + interior.wait;
  for (Frames clip = 1; clip < shortest_steady + period; ++clip) check(clip, false);
  for (Frames clip = kVeryLong; clip < kVeryLong + period; ++clip) check(clip, true);
}

/// The least window that holds each frame's picks, and the taps that they are.
GatherParams fit_window(const Formulas& indices, const Course& course) {
  const Ratio step =
      Ratio::of(std::llround(course.drift * static_cast<double>(course.period)), course.period);
  GatherParams params{.window = {.stride = step.up, .upsample = step.down},
                      .picks = std::ssize(indices),
                      .rows = {course.start, course.period}};
  const Tensor frames = tabulate(indices, {0, course.frames()});
  for (Index n = 0; n < frames.size(); ++n) {
    if (frames.at(n) < 0) refuse_streaming(kFromTheEnd);
    require(frames.at(n) < INT32_MAX && frames.at(n) == std::floor(frames.at(n)), "an index is out of range");
    params.taps.push_back(as_setting(frames.at(n)) - params.window.start(n / params.picks));
  }
  const Index first = *std::min_element(params.taps.begin(), params.taps.end());
  for (Index& tap : params.taps) tap -= first;
  params.window.pad_before = -first;
  params.window.taps = *std::max_element(params.taps.begin(), params.taps.end()) + 1;
  return params;
}

/// For any indices that repeat as they rise. The picks are on a new axis after time.
Value gather_pattern(const Value& data, const Formulas& indices, const Length& count) {
  Builder& builder = *data.builder;
  const std::optional<Interior> interior = interior_of(indices, count);
  const std::optional<Course> course = interior ? course_of(interior->formulas) : std::nullopt;
  if (!course || course->drift <= 0 || !count.is_monotone()) refuse_streaming(kUnsteadyReads);
  const Value x = with_plain_time(data);
  const Index axis = x.time->axis;
  if (std::abs(count.slope() * course->drift / x.time->length.slope() - 1) > 1e-9)
    refuse_streaming("it keeps a share of the clip that depends on its length");
  GatherParams params = fit_window(interior->formulas, *course);
  check_end(indices, *interior, *course, count, x.time->length);

  const Window& window = params.window;
  const Length last_read =
      ((count - 1) * course->drift).floor() + static_cast<double>(window.taps - 1 - window.pad_before);
  const double beyond = std::max((last_read - (x.time->length - 1)).range().second, 0.0);
  const Value padded =
      unsqueeze(pad(x, axis, 0, beyond, PadMode::Edge, builder.scalar(0, x.element)), {axis + 1});
  params.length = builder.in_pipeline(count);
  Value result = along_time(padded, make_gather(std::move(params)), count);
  result.shape[axis + 1] = std::ssize(indices);
  result.order = result.order_led_by(axis + 1);
  return result;
}

}  // namespace

Value gather_along_time(const Value& data, const Value& indices) {
  if (!indices.formulas || indices.pairs || indices.size() == 0) refuse_streaming(kUnsteadyReads);
  const Index axis = data.time->axis;
  const Length& count = indices.time->length;
  const std::optional<Value> window = gather_window(data, *indices.formulas, count);
  const Value frames = window ? *window : gather_pattern(data, *indices.formulas, count);
  const Shape shape =
      concatenated(concatenated({data.shape.begin(), data.shape.begin() + axis}, indices.shape),
                   std::span(data.shape).subspan(axis + 1));
  return reshape_frames(frames, shape,
                        TimeAxis{axis + indices.time->axis, frames.time->length, indices.time->inner});
}

}  // namespace pl::lowering
