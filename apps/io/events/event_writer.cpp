#include "apps/io/events/event_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "apps/io/events/event_reader.h"
#include "apps/io/json_output.h"
#include "apps/io/table/table_writer.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

class EventWriter final : public SignalWriter {
 public:
  EventWriter(OutputFile& file, FileFormat format, const SignalLayout& layout)
      : file_(file), format_(format.name), layout_(layout), events_(layout) {
    if (format.kind != FileFormat::Kind::Table) return;
    std::vector<std::string_view> headings;
    for (const Field& field : fields_of(0, {})) headings.push_back(field.name);
    file_.write(fmt::format("{}\n", fmt::join(headings, delimiter())));
  }

  void begin_part(Frames origin, Frames first) override {
    origin_ = origin;
    events_.renumber(first);
  }

  void write(const std::byte* frames, Frames count) override {
    std::string text;
    events_.read(frames, count, [&](Index channel, const Event& event) {
      text += format_ == "txt" ? label(channel, event) : record(fields_of(channel, event));
    });
    if (!text.empty()) file_.write(text);
  }

 private:
  struct Field {
    std::string_view name;
    std::string text;
  };

  std::string_view delimiter() const { return format_ == "tsv" ? "\t" : ","; }

  std::string seconds(Frames frame) const { return fmt::format("{:.6f}", layout_.seconds(origin_, frame)); }

  std::string as_text(const std::string& text) const {
    return format_ == "jsonl" ? dump_json(text) : text_cell(text);
  }

  std::string value_of(const Event& event) const {
    if (format_ == "jsonl" && !std::isfinite(event.value)) return "null";
    return with_type(layout_.type.dtype,
                     [&]<class T>(T) { return fmt::to_string(static_cast<T>(event.value)); });
  }

  std::vector<Field> fields_of(Index channel, const Event& event) const {
    std::vector<Field> fields{
        {"frame", fmt::to_string(origin_ + layout_.ratio.inverse().floor_of(event.start))},
        {"time", seconds(event.start)}};
    if (layout_.events == EventKind::Spans) fields.push_back({"end", seconds(event.end)});
    fields.push_back({"value", value_of(event)});
    if (events_.channels() > 1)
      fields.push_back(
          {"channel", layout_.labels.empty() ? fmt::to_string(channel) : as_text(layout_.labels[channel])});
    if (layout_.start)
      fields.push_back({"timestamp", as_text(format_timestamp(
                                         layout_.start->after(layout_.seconds(origin_, event.start))))});
    return fields;
  }

  std::string record(const std::vector<Field>& fields) const {
    const bool is_json = format_ == "jsonl";
    std::vector<std::string> cells;
    for (const Field& field : fields) {
      cells.push_back(is_json ? fmt::format(R"("{}": {})", field.name, field.text) : field.text);
    }
    if (is_json) return fmt::format("{{{}}}\n", fmt::join(cells, ", "));
    return fmt::format("{}\n", fmt::join(cells, delimiter()));
  }

  std::string label(Index channel, const Event& event) const {
    std::string name = layout_.name;
    if (events_.channels() > 1)
      name = layout_.labels.empty() ? fmt::format("{}_{}", name, channel) : layout_.labels[channel];
    return fmt::format("{}\t{}\t{}\n", seconds(event.start), seconds(event.end), text_cell(printable(name)));
  }

  OutputFile& file_;
  std::string_view format_;
  SignalLayout layout_;
  EventReader events_;
  Frames origin_ = 0;
};

}  // namespace

std::unique_ptr<SignalWriter> open_event_writer(OutputFile& file, FileFormat format,
                                                const SignalLayout& layout) {
  if (layout.events == EventKind::None) {
    throw Error(fmt::format("{} is for events, and output '{}' is a signal", format.name, layout.name),
                "write it as .csv, or end the pipeline with 'peaks' or 'segments'");
  }
  if (format.kind != FileFormat::Kind::Table && format.kind != FileFormat::Kind::Events) {
    throw Error(fmt::format("output '{}' is events, which {} cannot hold", layout.name, format.name),
                "use .csv, .jsonl, or .txt for Audacity's labels");
  }
  return std::make_unique<EventWriter>(file, format, layout);
}

}  // namespace pl
