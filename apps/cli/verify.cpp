#include "api/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "apps/cli/commands.h"
#include "apps/cli/text_table.h"
#include "apps/cli/whole_signals.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

std::string describe_difference(const Comparison& value) {
  if (value.streamed_frames != value.whole_frames) {
    return fmt::format("it has {} streamed, and {} whole-clip", count_of(value.streamed_frames, "frame"),
                       value.whole_frames);
  }
  return fmt::format("from frame {} on, by up to {:.2g} of its peak", value.first_wrong_frame.value_or(0),
                     value.distance);
}

void print_quantised(const Verification& result, Quantize quantize) {
  for (const Comparison& output : result.quantised_outputs) {
    fmt::print("{}, the distance of '{}' from the {} result is {:.2g} of its peak.\n",
               quantize == Quantize::None ? "With ties rounded either way"
                                          : fmt::format("Quantized to {}", to_string(quantize)),
               printable(output.name), quantize == Quantize::None ? "whole-clip" : "float", output.distance);
  }
  if (!result.quantised_outputs.empty()) fmt::print("\nWithout that rounding:\n\n");
}

void print_verdict(const Verification& result) {
  TextTable table("<>><");
  table.add({"output", "frames", "distance"});
  for (const Comparison& output : result.outputs) {
    table.add({output.name, fmt::to_string(output.streamed_frames), fmt::format("{:.2g}", output.distance),
               !output.agrees()     ? "differs: " + describe_difference(output)
               : output.is_rounding ? "ok: rounding, in a quiet result"
                                    : "ok"});
  }
  table.print();
  if (result.passed()) {
    const bool is_quiet =
        std::any_of(result.outputs.begin(), result.outputs.end(), std::mem_fn(&Comparison::is_rounding));
    fmt::print(
        "\nStreaming gives the whole-clip result, within {:g} of each output's peak{} ({} compared).\n",
        result.tolerance, is_quiet ? " on loud input" : "", count_of(std::ssize(result.nodes), "node"));
  } else if (const Comparison* node = result.first_wrong_node()) {
    fmt::print("\nThe first node that differs is '{}' ({}): {}.\n", printable(node->name),
               printable(node->op), describe_difference(*node));
  }
}

}  // namespace

ExitStatus execute(const VerifyCommand& command) {
  std::vector<NamedFile> files = open_files(parse_named_paths(command.inputs));
  const Pipeline pipeline = load_pipeline(
      command.pipeline.path,
      with_stated_rates(with_fed_files(command.pipeline, files, command.reading), files, command.reading));
  const Plan& plan = *pipeline.plan;
  if (files.empty()) check_given_rates(plan, command.pipeline.options, report_warning);
  const std::vector<std::vector<Tensor>> clips =
      files.empty()
          ? std::vector<std::vector<Tensor>>{make_test_signals(pipeline)}
          : read_clips(plan.inputs, match_inputs(plan, std::move(files), command.pipeline, command.reading),
                       command.reading.strict);

  bool passed = true;
  for (std::size_t channel = 0; channel < clips.size(); ++channel) {
    const Verification result = verify_pipeline(pipeline, clips[channel]);
    if (clips.size() > 1) fmt::print("{}Channel {}\n", channel > 0 ? "\n" : "", channel + 1);
    print_quantised(result, plan.quantize);
    print_verdict(result);
    for (const Comparison& output : result.outputs) {
      if (output.whole_frames > 0) continue;
      report_warning(fmt::format("output '{}'", output.name),
                     "the input is too short for one frame; give a longer one");
    }
    passed = passed && result.passed();
  }
  return passed ? ExitStatus::Success : ExitStatus::Failed;
}

}  // namespace pl
