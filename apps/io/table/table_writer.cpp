#include "apps/io/table/table_writer.h"

#include <csv.h>
#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "apps/io/table/cells.h"
#include "engine/error.h"

namespace pl {
namespace {

class TableWriter final : public SignalWriter {
 public:
  TableWriter(OutputFile& file, const SignalLayout& layout, char delimiter)
      : file_(file), layout_(layout), delimiter_(delimiter), next_(layout.first_frame) {
    std::vector<std::string> headings;
    if (layout.has_time_column) {
      if (!layout.rate)
        throw Error("--time-column needs a rate, and neither the file nor the pipeline states one",
                    "give it with --rate");
      headings.emplace_back("time");
      // A tenth of a period must show.
      decimals_ = std::max(6, static_cast<int>(std::ceil(std::log10(*layout.rate))) + 2);
    }
    // A model's output may be called "17", and a header must not read back as a frame.
    const auto is_plain = [](const std::string& name) { return !is_number(name) && !is_time_heading(name); };
    const Index columns = layout.type.size();
    for (Index column = 0; column < columns; ++column) {
      if (!layout.labels.empty()) {
        const std::string& label = layout.labels[column];
        headings.push_back(text_cell(is_number(label) ? fmt::format("{}_{}", layout.name, label) : label));
      } else {
        headings.push_back(text_cell(
            columns == 1 && is_plain(layout.name) ? layout.name : fmt::format("{}_{}", layout.name, column)));
      }
    }
    if (layout.has_time_column && layout.start) headings.emplace_back("timestamp");
    file_.write(fmt::format("{}\n", fmt::join(headings, std::string(1, delimiter))));
  }

  void begin_part(Frames origin, Frames first) override {
    origin_ = origin;
    next_ = first;
  }

  void write(const std::byte* frames, Frames count) override {
    text_.clear();
    const auto end = std::back_inserter(text_);
    for (Frames t = 0; t < count; ++t) {
      const double seconds = layout_.seconds(origin_, next_++);
      if (layout_.has_time_column) fmt::format_to(end, "{:.{}f}{}", seconds, decimals_, delimiter_);
      for_each_value(layout_.type, frames + t * layout_.type.bytes(), 1,
                     [&](auto value) { fmt::format_to(end, FMT_COMPILE("{}{}"), value, delimiter_); });
      if (layout_.has_time_column && layout_.start)
        text_ += format_timestamp(layout_.start->after(seconds)) + delimiter_;
      if (!text_.empty()) text_.back() = '\n';
    }
    file_.write(text_);
  }

 private:
  OutputFile& file_;
  SignalLayout layout_;
  char delimiter_;
  int decimals_ = 0;
  Frames origin_ = 0;
  Frames next_;
  std::string text_;
};

}  // namespace

std::unique_ptr<SignalWriter> open_table_writer(OutputFile& file, const SignalLayout& layout,
                                                char delimiter) {
  return std::make_unique<TableWriter>(file, layout, delimiter);
}

std::string text_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r ") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace pl
