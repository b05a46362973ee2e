#pragma once

#include <string_view>

#include "engine/tensor.h"

namespace pl {

/// Numbers as text, such as a filter's taps. One row, one column, or a list that wraps with a comma at the
/// end of each line gives a vector, and a table gives [rows, columns]. Comments and headings are passed over.
Tensor parse_text_tensor(std::string_view text);

}  // namespace pl
