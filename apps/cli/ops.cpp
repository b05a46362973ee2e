#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "apps/cli/text_table.h"
#include "config/json/op_catalogue.h"

namespace pl {
namespace {

void list_ops() {
  TextTable table("<<<");
  table.add({"op", "time rule", "summary"});
  for (const OpSpec& op : op_catalogue()) table.add({op.name, op.time_rule, op.summary});
  table.print();
  fmt::print("\nSee 'pulseline ops OP' for an op's attributes.\n");
}

std::string describe_inputs(const OpSpec& op) {
  if (op.most_inputs == kAnyInputs) return fmt::format("{} or more", op.least_inputs);
  if (op.most_inputs == op.least_inputs) return fmt::to_string(op.least_inputs);
  return fmt::format("{} to {}", op.least_inputs, op.most_inputs);
}

void describe_op(const OpSpec& op) {
  fmt::print("{}: {}\n\nInputs: {}\nTime rule: {}\n", op.name, op.summary, describe_inputs(op), op.time_rule);
  for (const Attribute& attribute : op.attributes) {
    std::string terms = describe_type(attribute);
    if (attribute.required) terms += "; required";
    if (!attribute.fallback.empty()) terms += "; default " + attribute.fallback;
    fmt::print("\n  {} ({})\n      {}\n", attribute.name, terms, attribute.doc);
  }
}

}  // namespace

ExitStatus execute(const OpsCommand& command) {
  if (command.schema) {
    const std::string schema = pipeline_schema();
    fmt::print("{}{}", schema, schema.ends_with('\n') ? "" : "\n");
  } else if (command.op.empty()) {
    list_ops();
  } else {
    describe_op(find_op(command.op));
  }
  return ExitStatus::Success;
}

}  // namespace pl
