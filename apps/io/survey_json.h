#pragma once

#include "api/survey.h"
#include "apps/io/json_output.h"

namespace pl {

/// What `inspect --json` prints, and the daemon serves.
Json to_json(const Survey& survey);

}  // namespace pl
