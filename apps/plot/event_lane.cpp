#include <fmt/format.h>

#include <algorithm>

#include "apps/io/events/event_reader.h"
#include "apps/io/text.h"
#include "apps/plot/lane.h"

namespace pl {
namespace {

/// A mark for each event, in a strip for each channel.
class EventLane final : public PlotLane {
 public:
  explicit EventLane(const SignalLayout& layout)
      : events_(layout), labels_(layout.labels), marks_(events_.channels()) {}

  void write(const std::byte* frames, Frames count) override {
    events_.read(frames, count, [&](Index channel, const Event& event) {
      ++count_;
      // In a resumed stream, an event may have begun before the plot does.
      marks_[channel].push_back(
          {std::max<Frames>(event.start, 0), std::max<Frames>(event.end, 0), event.value});
      if (std::ssize(marks_[channel]) > 2 * kColumns) merge_neighbours(marks_[channel]);
    });
  }

  /// The plot shows the parts joined, so the frame that each flush adds must not count.
  void begin_part(Frames /*origin*/, Frames first) override {
    if (first == 0) events_.renumber(length());
  }

  /// A detector's last frame comes from the flush, and takes no time.
  Frames length() const override { return std::max<Frames>(events_.length() - 1, 0); }

  std::string draw(const Box& box, double frame_width) const override {
    std::string svg = svg_text(box.right(), box.top - 7, count_of(count_, "event"), "end");
    svg += "<g class='events' fill='#d55e00' opacity='0.8'>\n";
    const double strip = box.height / static_cast<double>(marks_.size());
    for (std::size_t channel = 0; channel < marks_.size(); ++channel) {
      for (const Event& mark : marks_[channel]) {
        svg +=
            fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'/>\n",
                        box.left + static_cast<double>(mark.start) * frame_width,
                        box.top + (static_cast<double>(channel) + 0.1) * strip,
                        std::max(static_cast<double>(mark.end - mark.start) * frame_width, 1.), 0.8 * strip);
      }
    }
    svg += "</g>\n";
    constexpr double kLeastTextHeight = 9;
    for (std::size_t channel = 0; channel < labels_.size() && strip >= kLeastTextHeight; ++channel)
      svg += svg_text(box.left + 4, box.top + (static_cast<double>(channel) + 0.5) * strip + 4,
                      labels_[channel]);
    return svg;
  }

 private:
  /// More than the page has pixels.
  static constexpr Index kColumns = 2048;

  /// Joins marks that are less than a column apart, which leaves at most one a column.
  void merge_neighbours(std::vector<Event>& marks) const {
    std::vector<Event> merged;
    for (const Event& mark : marks) {
      if (merged.empty() || mark.start - merged.back().end > events_.length() / kColumns)
        merged.push_back(mark);
      merged.back().end = mark.end;
    }
    marks = std::move(merged);
  }

  EventReader events_;
  std::vector<std::string> labels_;
  std::vector<std::vector<Event>> marks_;
  Index count_ = 0;
};

}  // namespace

std::unique_ptr<PlotLane> make_event_lane(const SignalLayout& layout) {
  return std::make_unique<EventLane>(layout);
}

}  // namespace pl
