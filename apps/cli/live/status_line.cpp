#include "apps/cli/live/status_line.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "api/os/file.h"
#include "api/os/process.h"
#include "apps/io/text.h"

namespace pl {
namespace {

std::string meter(float level) {
  constexpr int kWidth = 8;
  constexpr double kFloor = -64;
  const double decibels = std::clamp(20 * std::log10(std::max<double>(level, 1e-9)), -99.0, 99.0);
  const auto lit = static_cast<int>(std::ceil(kWidth * std::clamp(1 - decibels / kFloor, 0.0, 1.0)));
  return fmt::format("[{:<{}}]{:>7}", std::string(lit, '#'), kWidth,
                     level > 1 ? "CLIP" : fmt::format("{} dB", std::lround(decibels)));
}

/// A line that wrapped could not be drawn over.
std::size_t terminal_width() { return terminal_columns().value_or(80); }

double load_between(const CardCounters& before, const CardCounters& after, double rate) {
  const double seconds = static_cast<double>(std::max<Frames>(after.frames - before.frames, 1)) / rate;
  return (after.busy_seconds - before.busy_seconds) / seconds;
}

double milliseconds(Frames frames, const CardFormat& card) {
  return 1000 * static_cast<double>(frames) / card.rate;
}

}  // namespace

void StatusLine::update() {
  if (bar_.is_due()) draw();
  if (is_terminal(STDERR_FILENO)) return;
  if (const auto warning = alarm_.check(card_)) report_warning("the sound card", *warning);
}

void StatusLine::draw() {
  constexpr float kFall = 0.7F;
  const SoundLevels peaks = player_.take_levels();
  levels_ = {std::max(peaks.input, kFall * levels_.input), std::max(peaks.output, kFall * levels_.output)};
  const CardFormat& card = card_.format();
  const CardCounters now = card_.counters();
  if (measured_.frames == 0 || milliseconds(now.frames - measured_.frames, card) > 500)
    load_ = load_between(std::exchange(measured_, now), now, card.rate);

  std::string line = "in " + meter(levels_.input);
  if (card.outputs > 0) line += " out " + meter(levels_.output);
  line += fmt::format("  load {:.0f}%", 100 * load_);
  line +=
      fmt::format("  {}{:.1f} ms", card_.device_latency() ? "" : ">", milliseconds(total_latency(), card));
  line += "  " + count_of(now.dropouts, "dropout");
  bar_.draw(std::nullopt, line.substr(0, terminal_width() - 1));
}

Frames StatusLine::total_latency() const {
  return player_.delay() + card_.format().block + card_.device_latency().value_or(0);
}

std::string StatusLine::latency() const {
  const std::optional<Frames> device = card_.device_latency();
  const Frames total = total_latency();
  return fmt::format(
      "latency {}{:.1f} ms, or {} frames: {} in the pipeline, {} in the buffer, {} in the device",
      device ? "" : "over ", milliseconds(total, card_.format()), total, player_.delay(),
      card_.format().block, device ? fmt::to_string(*device) : "more");
}

std::string StatusLine::summary() const {
  const CardCounters totals = card_.counters();
  const CardFormat& card = card_.format();
  return fmt::format("{:.1f} s at {:.0f}% load, with {}", milliseconds(totals.frames, card) / 1000,
                     100 * load_between({}, totals, card.rate), count_of(totals.dropouts, "dropout"));
}

}  // namespace pl
