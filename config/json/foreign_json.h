#pragma once

#include "config/json/json_values.h"

namespace pl {

enum class JsonKind { Pipeline, Nam };

/// Throws an Error that says what a document is, if it is plainly not of the `expected` kind.
void refuse_foreign_json(const Json& document, JsonKind expected);

}  // namespace pl
