#pragma once

#include "api/survey.h"
#include "apps/io/json_output.h"

namespace pl {

/// What `inspect --json` prints, and the daemon serves.
Json to_json(const Survey& survey);

/// {name: {min, max, unit}}, with as much as each parameter declares.
Json parameter_ranges(const Plan& plan);

}  // namespace pl
