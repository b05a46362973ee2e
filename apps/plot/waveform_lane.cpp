#include <fmt/format.h>

#include "apps/plot/lane.h"
#include "apps/plot/summary.h"

namespace pl {
namespace {

constexpr std::string_view kColours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                         "#e69f00", "#56b4e9", "#555555", "#8c6d31"};

/// A trace for each channel, all on one scale.
class WaveformLane final : public PlotLane {
 public:
  explicit WaveformLane(const SignalLayout& layout)
      : type_(layout.type), labels_(layout.labels), summary_(type_.size(), 2048) {}

  void write(const std::byte* frames, Frames count) override {
    std::span<Range> rest;
    for_each_value(type_, frames, count, [&](double value) {
      if (rest.empty()) rest = summary_.add_frame();
      rest.front().include(value);
      rest = rest.subspan(1);
      scale_.include(value);
    });
  }

  Frames length() const override { return summary_.frames(); }

  std::string draw(const Box& box, double frame_width) const override {
    if (scale_.empty()) return "";
    std::string svg =
        svg_axis_ends(box, fmt::format("{:.3g}", scale_.low), fmt::format("{:.3g}", scale_.high));
    const Index channels = summary_.rows();
    for (Index channel = 0; channel < channels; ++channel) {
      const std::string_view colour = kColours[channel % std::ssize(kColours)];
      svg += fmt::format(
          "<polygon points='{0}' fill='{1}' stroke='{1}' stroke-linejoin='round' opacity='{2}'/>\n",
          outline(channel, box, frame_width), colour, channels > 1 ? 0.7 : 1.0);
    }
    return channels == 1 && labels_.empty() ? svg : svg + legend(box);
  }

 private:
  /// Above the box, ending at its right edge.
  std::string legend(const Box& box) const {
    constexpr double kLetterWidth = 8;
    std::string svg;
    double x = box.right();
    for (Index channel = summary_.rows() - 1; channel >= 0; --channel) {
      const std::string name = labels_.empty() ? fmt::to_string(channel + 1) : labels_[channel];
      svg.insert(
          0, fmt::format("<g fill='{}' font-weight='bold'>{}</g>\n", kColours[channel % std::ssize(kColours)],
                         svg_text(x, box.top - 7, name, "end")));
      x -= 14 + kLetterWidth * static_cast<double>(name.size());
    }
    return svg;
  }

  /// Along each column's greatest value, and back along its least. With a frame a column, that is a line.
  std::string outline(Index channel, const Box& box, double frame_width) const {
    const Index columns = summary_.columns();
    std::string points;
    const auto add_point = [&](Frames frame, double value) {
      points += fmt::format("{:.1f},{:.1f} ", box.left + static_cast<double>(frame) * frame_width,
                            box.bottom() - scale_.fraction_of(value) * box.height);
    };
    for (Index step = 0; step < 2 * columns; ++step) {
      const Index column = step < columns ? step : 2 * columns - 1 - step;
      const Range& range = summary_.at(column, channel);
      if (range.empty()) continue;
      add_point(summary_.first_frame(column), step < columns ? range.high : range.low);
      // The last frame lasts to its end, so that even a lone one shows.
      if (step == columns - 1) add_point(length(), range.high), add_point(length(), range.low);
    }
    return points;
  }

  FrameType type_;
  std::vector<std::string> labels_;
  Summary summary_;
  Range scale_;
};

}  // namespace

std::unique_ptr<PlotLane> make_waveform_lane(const SignalLayout& layout) {
  return std::make_unique<WaveformLane>(layout);
}

}  // namespace pl
