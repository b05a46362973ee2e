#include "pulse/time/rehearsal.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

Frames common_period(std::span<const Clock> clocks) {
  constexpr Frames kLongest = 1 << 24;
  Frames period = 1;
  for (const Clock& clock : clocks) {
    period = std::lcm(period, clock.rate.down);
    if (period <= kLongest && clock.kind == Clock::Kind::Window) {
      const Ratio windows = clocks[clock.source].rate * Ratio::of(1, clock.window.stride);
      period = std::lcm(period, windows.down);
    }
    if (period <= kLongest && clock.length) period = std::lcm(period, clock.length->period());
    if (period > kLongest) {
      throw Error(fmt::format("the strides repeat only every {} frames or more", period),
                  "use smaller strides, or ones with common factors");
    }
  }
  return period;
}

/// A count of frames, with room to add a few such.
Frames countable(double frames) {
  if (frames <= 0x1p58) return std::llround(frames);
  throw Error("the pads, dilations and strides add up to more frames than can be counted",
              "use smaller ones");
}

/// Throws unless the clocks can be read at every tick up to `last` without overflowing.
void check_countable(std::span<const Clock> clocks, Frames last) {
  std::vector<double> most;
  for (const Clock& clock : clocks) {
    double frames = clock.kind == Clock::Kind::Input ? static_cast<double>(last) : most[clock.source];
    if (clock.kind == Clock::Kind::Window) {
      const Window& window = clock.window;
      frames += static_cast<double>(std::abs(window.pad_before) + std::abs(window.pad_after) + window.stride);
      countable(frames * static_cast<double>(window.upsample));
      frames *= static_cast<double>(window.upsample) / static_cast<double>(window.stride);
      if (clock.length) frames = std::max(std::abs(clock.length->at(last)), frames);
    }
    countable(frames);
    // Lookaheads are counted in frames of the first input.
    if (clock.rate.up != 0) countable(frames / clock.rate.value());
    most.push_back(frames);
  }
}

/// A tick by which no clock is still held at zero by a window that is filling.
Frames end_of_start_up(std::span<const Clock> clocks) {
  std::vector<Frames> ends;
  for (const Clock& clock : clocks) {
    Frames end = clock.kind == Clock::Kind::Input ? 0 : std::max(ends[clock.source], ends[clock.other]);
    if (clock.kind == Clock::Kind::Window) {
      const Window& window = clock.window;
      const Frames frames = std::abs(window.pad_before) + std::abs(window.pad_after) + window.stride +
                            std::max(clock.least_to_start, clock.least_to_end);
      const Ratio source = clocks[clock.source].rate;
      end += ceil_div(checked_product(frames, source.down), source.up);
      if (clock.length) end += countable(std::abs(clock.length->at(0)) / clock.rate.value());
      countable(static_cast<double>(end));
    }
    ends.push_back(end);
  }
  return *std::max_element(ends.begin(), ends.end());
}

class Rehearser {
 public:
  Rehearser(std::span<const Clock> clocks, Frames pulse, std::span<const LineRead> reads)
      : clocks_(clocks), reads_(reads), pulse_(pulse), now_(clocks.size()), later_(clocks.size()) {
    result_.history.resize(reads.size());
    for (const Clock& clock : clocks) {
      const bool streams = clock.rate.up != 0;
      result_.clocks.push_back(streams ? ClockFigures{1, 0, 0, 0} : ClockFigures{1});
      to_first_input_.push_back(streams ? clocks.front().rate * clock.rate.inverse() : Ratio{});
    }
  }

  Rehearsal run() && {
    const Frames period = result_.period = common_period(clocks_);
    result_.steady_from = end_of_start_up(clocks_) + period;
    check_countable(clocks_, 2 * result_.steady_from + pulse_);
    // Before the first pulse nothing is due, not even leading padding.
    measure_pulses(0, 1);

    // A start-up of minutes is sampled. Counts only rise, so the bounds still hold, a little less tightly.
    constexpr Frames kBudget = 8'000'000;
    const Index steps_a_tick = std::ssize(clocks_) + std::ssize(reads_) / 4;
    const Frames spacing = 1 + result_.steady_from / (kBudget / steps_a_tick + 1);
    // A tick takes four divisions a clock. The budget already bounds the start-up, so that is charged one.
    const Frames divisions = (result_.steady_from / spacing + 4 * period) * steps_a_tick;
    spend_work(static_cast<double>(divisions) * cost::kDivision);
    for (Frames tick = 0; tick < result_.steady_from; tick += spacing) {
      probe(tick, spacing, tick > 0 && tick % pulse_ == 0);
    }
    const Frames phases = std::gcd(pulse_, period);
    for (Frames tick = result_.steady_from; tick < result_.steady_from + period; ++tick) {
      probe(tick, 1, tick % phases == 0);
    }
    return std::move(result_);
  }

 private:
  void probe(Frames tick, Frames spacing, bool ends_a_pulse) {
    read_clocks(clocks_, tick, now_.data());
    measure_pulses(tick, spacing);
    const Frames next_input_frame = clocks_.front().rate.ceil_of(tick + 1) - 1;
    for (std::size_t i = 0; i < clocks_.size(); ++i) {
      ClockFigures& figures = result_.clocks[i];
      if (!figures.lookahead) continue;
      // The first frame that is not yet due must wait for the next tick at least.
      const Frames wait = next_input_frame - to_first_input_[i].floor_of(now_[i].due);
      figures.lookahead = std::max(*figures.lookahead, wait);
      if (tick >= result_.steady_from) figures.steady_lookahead = std::max(*figures.steady_lookahead, wait);
      if (ends_a_pulse)
        figures.delay = std::max(*figures.delay, clocks_[i].rate.floor_of(tick) - now_[i].due);
    }
  }

  /// Covers the pulses that begin in [tick, tick + spacing), given the counts at `tick`.
  void measure_pulses(Frames tick, Frames spacing) {
    read_clocks(clocks_, tick + spacing - 1 + pulse_, later_.data());
    for (std::size_t i = 0; i < clocks_.size(); ++i) {
      result_.clocks[i].burst = std::max(result_.clocks[i].burst, later_[i].due - now_[i].due);
    }
    if (spacing > 1) read_clocks(clocks_, tick + spacing - 1, later_.data());
    for (std::size_t i = 0; i < reads_.size(); ++i) {
      const LineRead& read = reads_[i];
      const bool in_step = spacing == 1 || read.line_clock == read.reader_clock;
      const Frames written = (in_step ? now_ : later_)[read.line_clock].due;
      result_.history[i] =
          std::max(result_.history[i], written - read.window.start(now_[read.reader_clock].due));
    }
  }

  std::span<const Clock> clocks_;
  std::span<const LineRead> reads_;
  Frames pulse_;
  std::vector<Count> now_;
  std::vector<Count> later_;
  std::vector<Ratio> to_first_input_;
  Rehearsal result_;
};

}  // namespace

Rehearsal rehearse(std::span<const Clock> clocks, Frames pulse, std::span<const LineRead> reads) {
  return Rehearser(clocks, pulse, reads).run();
}

}  // namespace pl
