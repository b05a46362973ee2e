#pragma once

#include <string>
#include <vector>

#include "ops/spec/op_spec.h"

namespace pl {

/// Every op that a pipeline file can name, sorted: those of `op_table`, `model`, and those of library.h.
const std::vector<OpSpec>& op_catalogue();

/// Throws an Error that suggests the nearest name if there is no such op.
const OpSpec& find_op(std::string_view name);

/// What may be written for an attribute, in a few words: "integer >= 1, or a list".
std::string describe_type(const Attribute& attribute);

/// The JSON Schema of pipeline files, as text.
std::string pipeline_schema();

}  // namespace pl
