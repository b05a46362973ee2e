#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/spec/op_spec.h"

// The ops that are pipelines. The files in library/ are built into the program, and each is an op of its
// name, whose attributes are the file's arguments. The comment on its first line is the op's summary, and the
// one after an argument is that attribute's. An argument takes its type from the first attribute of a node
// that is set to it: in "frequency": "$corner", `corner` gets the type of that op's `frequency`.

namespace pl {

/// `pipeline`, and an op for each file of the library. They have no `build`: the reader opens their files.
/// `primitives` are the ops that the library is written in.
std::vector<OpSpec> pipeline_ops(const std::vector<OpSpec>& primitives);

/// The text of an op of the library.
std::optional<std::string_view> library_text(std::string_view op);

}  // namespace pl
