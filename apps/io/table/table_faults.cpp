#include "apps/io/table/table_faults.h"

#include <fmt/format.h>

#include "engine/error.h"

namespace pl {

void TableFaults::note(Kind kind, Index line, const std::string& cause, std::string_view outcome,
                       Index count) {
  if (is_strict_) throw Error(fmt::format("line {}", line), cause, "mend the table, or leave out --strict");
  faults_.try_emplace(kind, Fault{line, cause, std::string(outcome)}).first->second.count += count;
}

std::vector<std::string> TableFaults::warnings() const {
  std::vector<std::string> found;
  for (const auto& [kind, fault] : faults_) {
    if (kind == Kind::NonFinite && fault.count > 1) {
      found.push_back(fmt::format("from line {} on, {} samples are NaN or infinite; {}", fault.line,
                                  fault.count, fault.outcome));
      continue;
    }
    const std::string tally = fault.count > 1 ? fmt::format(" (the first of {})", fault.count) : "";
    found.push_back(fmt::format("line {}: {}{}; {}", fault.line, fault.cause, tally, fault.outcome));
  }
  return found;
}

}  // namespace pl
