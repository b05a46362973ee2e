#include <doctest/doctest.h>

#include "config/file_contents.h"
#include "config/onnx/operator.h"

namespace pl::onnx {
namespace {

TEST_CASE("docs/onnx-ops.md ends with the table that the importer generates") {
  const std::string page = read_file("docs/onnx-ops.md");
  const std::string table = describe_operators();
  CHECK_MESSAGE(page.ends_with(table), "replace the table with:\n", table);
}

}  // namespace
}  // namespace pl::onnx
