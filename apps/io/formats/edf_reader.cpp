// The functions of edf_reader.h that need EDFlib are in apps/io/edflib/.

#include "apps/io/formats/edf_reader.h"

#include <fmt/format.h>

#include "apps/io/timestamps.h"

namespace pl {

bool starts_as_edf(InputFile& file) {
  // A table may begin with a zero and spaces too, but has no date at byte 168.
  constexpr Index kHeaderBytes = 256;
  if (file.starts_with("\xFF"
                       "BIOSEMI"))
    return true;
  return file.size() >= kHeaderBytes && file.starts_with("0       ") &&
         parse_timestamp(fmt::format("{}2000", file.peek(kHeaderBytes).substr(168, 6)));
}

}  // namespace pl
