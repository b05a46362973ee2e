#include "apps/offline/job_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/offline/destinations.h"
#include "engine/error.h"

namespace pl {

void check_options(const JobOptions& options) {
  const std::vector<std::string> names = format_names();
  if (!options.output_format.empty() && std::count(names.begin(), names.end(), options.output_format) == 0) {
    throw Error("--output-format", fmt::format("there is no format '{}'", options.output_format),
                fmt::format("choose from {}", quoted_list(names)));
  }
  if (options.bits.value_or(16) % 8 != 0)
    throw Error("--bits", "samples are whole bytes", "give 16, 24 or 32");
  check_plot_name(options.plot);
}

}  // namespace pl
