#include "apps/io/text_file.h"

#include <algorithm>

#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {

std::vector<TextLine> text_lines(std::string_view bytes) {
  if (!could_be_text(bytes)) throw Error("this is not UTF-8 text; it may be UTF-16", "save it as UTF-8");
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  std::vector<TextLine> lines;
  for (Index number = 1; !bytes.empty(); ++number) {
    const std::string_view line = bytes.substr(0, bytes.find_first_of("\r\n"));
    if (const std::string_view text = trimmed(line); !text.empty())
      lines.push_back({number, std::string(text)});
    bytes.remove_prefix(line.size());
    bytes.remove_prefix(std::min<std::size_t>(bytes.starts_with("\r\n") ? 2 : 1, bytes.size()));
  }
  return lines;
}

}  // namespace pl
