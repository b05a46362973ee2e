#include "apps/cli/flags/common.h"
#include "apps/cli/flags/describe.h"

namespace pl {
namespace {

void add_training(CLI::App& app, FitOptions& options) {
  const std::string group = "Training";
  const auto add_names = [&](const std::string& flag, std::vector<std::string>& names,
                             const std::string& help) {
    app.add_option(flag, names, help)
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->group(group);
  };
  const auto add_real = [&](const std::string& flag, double& target, const std::string& help) {
    const auto set = [flag, &target](const std::string& text) {
      const std::optional<double> number = parse_all<double>(text);
      if (!number) throw Error(flag, fmt::format("'{}' is not a number", text), "give one such as 0.01");
      target = *number;
    };
    app.add_option_function<std::string>(flag, set, fmt::format("{} (default {})", help, target))
        ->type_name("X")
        ->group(group);
  };
  const auto add_count = [&](const std::string& flag, Index& target, Index least, Index most,
                             const std::string& help) {
    add_number(app, flag, target, least, most, fmt::format("{} (default {})", help, target))->group(group);
  };
  add_names("--train", options.train, "Train only these nodes or tensors; * stands for any text");
  add_names("--freeze", options.freeze, "Leave these as they are");
  app.add_option_function<std::string>(
         "--loss", [&](const std::string& name) { options.loss = loss_named(name); },
         "The mean square (the default), or the error-to-signal ratio")
      ->type_name("mse|esr")
      ->group(group);
  add_real("--pre-emphasis", options.pre_emphasis, "Measure the loss on y[t] - X y[t - 1]");
  add_real("--learning-rate", options.learning_rate, "Adam's greatest step");
  add_count("--steps", options.steps, 0, INT32_MAX, "The most steps to take");
  add_count("--batch", options.batch, 1, 4096, "The segments in each step");
  add_number(app, "--segment", options.segment, 1, kMostFlagFrames,
             "The output frames in each (default: the receptive field, or 256)")
      ->group(group);
  add_real("--held-out", options.held_out, "The share, from the end, that judges the weights");
  add_count("--patience", options.patience, 1, INT32_MAX, "Stop after N checks without progress");
  add_count("--seed", options.seed, 0, UINT32_MAX, "For the first weights and the segments");
  add_number(app, "--threads", options.threads, 1, 1024,
             "The result is the same for any (default: all cores)")
      ->group(group);
}

}  // namespace

void describe(CLI::App& app, FitCommand& command) {
  app.description("Train a pipeline's weights on recordings of a device's input and output");
  add_pipeline(app, command.pipeline);
  app.remove_option(app.get_option("--seed"));  // Here it is the training's.
  app.add_option("--input", command.inputs, "What went into the device")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false)
      ->required();
  app.add_option("--target", command.target, "What came out, for the first output or the named one")
      ->type_name("[NAME=]FILE")
      ->required();
  app.add_option("-o,--output", command.output, "The trained pipeline; its weights go beside it")
      ->type_name("FILE.json")
      ->required();
  app.add_flag("--align", command.options.align, "Measure by how much the target lags");
  add_number(app, "--latency", command.options.latency, -kMostFlagFrames, kMostFlagFrames,
             "The target lags by N frames");
  app.add_option("--plot", command.plot, "Draw the loss against the step")->type_name("FILE.svg");
  add_training(app, command.options);
  add_reading(app, command.reading);
  app.add_option("--target-columns", command.target_columns, "As --columns, for the target")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group("Input files");
  app.footer(R"(Examples:
  pulseline fit wavenet.json --input dry.wav --target amp.wav --align --loss esr -o amp.json
  pulseline fit model.onnx --input in.npy --target out.npy --train head -o tuned.json)");
}

}  // namespace pl
