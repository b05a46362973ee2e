#include "apps/io/table/table_writer.h"

#include <csv.h>
#include <fmt/compile.h>

#include "apps/io/table/cells.h"

namespace pl {
namespace {

class TableWriter final : public SignalWriter {
 public:
  TableWriter(OutputFile& file, const SignalLayout& layout, char delimiter)
      : file_(file), type_(layout.type), columns_(layout.type.size()), delimiter_(delimiter) {
    // A model's output may be called "17", and a header must not read back as a frame.
    const bool name_is_enough = columns_ == 1 && !is_number(layout.name) && !is_time_heading(layout.name);
    for (Index column = 0; column < columns_; ++column) {
      text_ += text_cell(name_is_enough ? layout.name : fmt::format("{}_{}", layout.name, column));
      text_ += separator_after(column);
    }
    file_.write(text_);
  }

  void write(const std::byte* frames, Frames count) override {
    text_.clear();
    Index cells = 0;
    for_each_value(type_, frames, count, [&](auto value) {
      fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{}{}"), value,
                     separator_after(cells++ % columns_));
    });
    file_.write(text_);
  }

 private:
  char separator_after(Index column) const { return column + 1 == columns_ ? '\n' : delimiter_; }

  OutputFile& file_;
  FrameType type_;
  Index columns_;
  char delimiter_;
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
