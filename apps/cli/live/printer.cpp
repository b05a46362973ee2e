#include "apps/cli/live/printer.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/cli/console.h"
#include "engine/error.h"

namespace pl {
namespace {

SignalLayout layout_of(const Printout& printout) {
  const Port& port = printout.port;
  return {.name = port.name,
          .type = {{printout.copies * port.type.size()}, DType::Float32},
          .rate = port.rate,
          .events = port.events,
          .ratio = port.ratio,
          .first_frame = printout.first,
          .labels = printout.copies == 1 ? port.labels : std::vector<std::string>()};
}

bool carries_on(const SignalLayout& a, const SignalLayout& b) {
  return a.name == b.name && a.type.shape == b.type.shape && a.events == b.events && a.ratio == b.ratio &&
         a.labels == b.labels && a.first_frame == b.first_frame;
}

}  // namespace

bool has_lines(const Printout& printout) {
  const auto is_written = [&](float sample) {
    return printout.port.events == EventKind::None || sample != 0;
  };
  return !printout.open.empty() || std::any_of(printout.samples.begin(), printout.samples.end(), is_written);
}

Printer::Printer(const std::string& format) : format_(find_format(format)) {
  const bool is_text =
      format_ && (format_->kind == FileFormat::Kind::Table || format_->kind == FileFormat::Kind::Events);
  if (!format.empty() && !is_text)
    throw Error("--output-format", fmt::format("'{}' cannot be printed", format),
                "use csv, tsv, jsonl or txt");
}

void Printer::check(const Port& port) const {
  if (format_ && format_->kind == FileFormat::Kind::Events && port.events == EventKind::None) {
    throw Error(fmt::format("{} is for events, and output '{}' is a signal", format_->name, port.name),
                "print it with --output-format csv");
  }
}

void Printer::print_alarms(const Printout& printout) {
  for_each_event(layout_.type, printout.samples.data(), printout.first, printout.count,
                 [&](Frames, Index channel, const Event& segment) {
                   alarms_.note_event({0, channel}, segment);
                 });
  alarms_.note_open(printout.open);
  for (const Activity& activity : alarms_.take_changes()) {
    const std::string line = format_activity(activity, layout_);
    !format_ || format_->name == "jsonl" ? file_.write(line + "\n") : report(line);
  }
}

void Printer::print(const Printout& printout) {
  if (printout.follows_gap)
    report_warning(file_.name(), "it was not read in time, so some results are missing");
  if (SignalLayout layout = layout_of(printout); !writer_ || !carries_on(layout_, layout)) {
    if (layout.type.shape != layout_.type.shape) alarms_ = {};
    layout_ = std::move(layout);
    const std::string_view usual = layout_.events == EventKind::None ? "csv" : "jsonl";
    writer_ = open_writer(file_, format_.value_or(find_format(usual).value()), layout_, std::nullopt);
  }
  if (layout_.events == EventKind::Spans) print_alarms(printout);
  writer_->write(reinterpret_cast<const std::byte*>(printout.samples.data()), printout.count);
  layout_.first_frame += printout.count;
}

}  // namespace pl
