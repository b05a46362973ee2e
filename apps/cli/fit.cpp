#include "train/fit.h"

#include <fmt/format.h>

#include "apps/cli/commands.h"
#include "apps/cli/text_table.h"
#include "apps/cli/whole_signals.h"
#include "apps/io/interruption.h"
#include "apps/io/output_file.h"
#include "apps/io/text.h"
#include "apps/offline/destinations.h"
#include "apps/plot/loss_plot.h"
#include "engine/error.h"
#include "ops/filters/resample.h"
#include "pulse/run/clips.h"

namespace pl {
namespace {

namespace fs = std::filesystem;
using Ending = FitResult::Ending;

Tensor resampled(const Tensor& signal, const FrameType& type, double from, double to, Edges edges) {
  constexpr Frames kPulse = 1024;
  Graph graph;
  graph.add_output("",
                   graph.add("resample", make_resample(from, to, edges), {graph.add_input("", type, from)}));
  QueuedStream stream(plan_pipeline(graph, kPulse).plan);
  return stream_clips(stream, {&signal, 1}).front();
}

/// The target for each channel that the pipeline runs on.
std::vector<RecordedSignal> read_targets(InputFile file, const Port& output, const Sources& inputs,
                                         const FitCommand& command) {
  ReadOptions reading = command.reading;
  reading.columns = command.target_columns;
  const FileFormat format = recognise_format(file, reading);
  const std::optional<double> wanted = inputs.rate_of(output);
  Sources sources{.channels = inputs.channels};
  Source& source = sources.signals.emplace_back(Source{.place = file.name()});
  source.reader = at_place(source.place, [&] {
    return open_reader(std::move(file), reading, {output.type.shape, wanted});
  });
  const SignalInfo& info = source.reader->info();

  const bool differs = info.rate && wanted && !same_rate(*info.rate, *wanted);
  if (differs && !command.pipeline.options.resample) {
    throw Error(source.place,
                fmt::format("the rates differ: it is at {}, and output '{}' at {}", format_rate(*info.rate),
                            output.name, format_rate(*wanted)),
                "record it at that rate, or add --resample");
  }
  // A shape that does not suit the output is kept, for the training to refuse.
  Port port{.type = {info.shape, output.type.dtype}};
  if (inputs.channels > 1) {
    if (element_count(info.shape) != inputs.channels * output.type.size()) {
      throw Error(source.place,
                  fmt::format("it has {}, and the pipeline makes {} from {}",
                              count_of(element_count(info.shape), "channel"),
                              inputs.channels * output.type.size(), inputs.signals.front().place),
                  "give recordings whose channels pair up");
    }
    port.type = output.type;
  } else if (format.kind == FileFormat::Kind::Table && element_count(info.shape) > output.type.size()) {
    throw Error(source.place,
                fmt::format("it has {}, and output '{}' has {}",
                            count_of(element_count(info.shape), "column"), output.name, output.type.size()),
                "choose among them with --target-columns");
  }
  // The edges are those that the same file would get as an input.
  const bool holds_edges = format.has_columns() || (info.rate && *info.rate < kLowestSoundRate);
  const Edges edges = holds_edges ? Edges::Hold : Edges::Zeros;
  std::vector<RecordedSignal> targets;
  for (const std::vector<Tensor>& clips : read_clips({&port, 1}, sources, reading.strict))
    targets.push_back(
        {source.place, differs ? resampled(clips[0], port.type, *info.rate, *wanted, edges) : clips[0]});
  return targets;
}

std::vector<Recording> read_recordings(const Plan& plan, std::vector<NamedFile> files, InputFile target,
                                       const FitCommand& command) {
  if (files.size() > plan.inputs.size()) {
    throw Error(
        "--input",
        fmt::format("there are {} files for {}", files.size(), count_of(std::ssize(plan.inputs), "input")),
        "give each input one, with its takes joined end to end");
  }
  const Sources sources = match_inputs(plan, std::move(files), command.pipeline, command.reading);
  const std::vector<RecordedSignal> targets =
      read_targets(std::move(target), plan.outputs.front(), sources, command);
  // Resampling rounds each length up, by far less than a millisecond.
  const double rate = sources.rate_of(plan.outputs.front()).value_or(0);
  const Frames slack = command.pipeline.options.resample ? 1 + static_cast<Frames>(rate / 1000) : 0;
  std::vector<Recording> recordings;
  for (const std::vector<Tensor>& clips : read_clips(plan.inputs, sources, command.reading.strict)) {
    Recording recording{.target = targets[recordings.size()], .length_slack = slack};
    for (std::size_t i = 0; i < clips.size(); ++i)
      recording.inputs.push_back({sources.signals[i].place, clips[i]});
    recordings.push_back(std::move(recording));
  }
  return recordings;
}

/// What a run writes. It is opened before the training, so that a bad path costs no time.
class Results {
 public:
  Results(const FitCommand& command, PathClaims claims)
      : command_(command),
        pipeline_(claimed(claims, command.output)),
        weights_(claimed(claims, weights_path_for(command.output))) {
    if (!command.plot.empty()) plot_.emplace(claimed(claims, command.plot));
  }

  void write(const FitResult& result, bool with_pipeline) {
    std::vector<OutputFile*> written;
    const auto add = [&](OutputFile& file, std::string_view bytes) {
      file.write(bytes);
      file.close();
      written.push_back(&file);
    };
    if (with_pipeline) {
      const PipelineFiles files = format_pipeline(result.pipeline, command_.output);
      add(weights_, files.weights);
      add(pipeline_, files.pipeline);
    }
    const FitOptions& options = command_.options;
    const std::string_view title =
        options.loss == Loss::MeanSquare ? "mean square error" : "error-to-signal ratio";
    if (plot_) add(*plot_, draw_loss_plot(result, title, options.held_out > 0));
    for (OutputFile* file : written) file->commit();
  }

 private:
  static fs::path claimed(PathClaims& claims, const fs::path& path) {
    claims.claim_for_writing(path);
    return path;
  }

  const FitCommand& command_;
  OutputFile pipeline_;
  OutputFile weights_;
  std::optional<OutputFile> plot_;
};

void print_summary(const FitResult& result, const FitCommand& command) {
  const FitOptions& options = command.options;
  const Checkpoint& first = result.curve.front();
  const std::string part = options.held_out > 0 ? "held-out " : "";
  const std::string_view ending = result.ending == Ending::Settled      ? "until it settled"
                                  : result.ending == Ending::Stalled    ? "until it stalled"
                                  : result.ending == Ending::OutOfSteps ? "the most allowed"
                                  : result.ending == Ending::Stopped    ? "until interrupted"
                                                                        : "until it diverged";
  TextTable table("<<");
  if (options.align) table.add({"latency", count_of(result.latency, "frame")});
  table.add({"trained", count_of(result.weight_count, "weight")});
  table.add({"steps", fmt::format("{}, {}; the best was {}", result.steps, ending, result.best.step)});
  if (options.loss == Loss::MeanSquare)
    table.add(
        {part + "mean square", fmt::format("{:.3g}, from {:.3g}", result.best.held_out, first.held_out)});
  table.add({part + "error-to-signal",
             fmt::format("{:.3g}, from {:.3g}", result.best.error_to_signal, first.error_to_signal)});
  table.add({"wrote", fmt::format("{} and {}", command.output, weights_path_for(command.output).string())});
  table.print();
}

}  // namespace

ExitStatus execute(const FitCommand& command) {
  const FitOptions& options = command.options;
  options.check();
  if (lower_case_extension(command.output) != ".json")
    throw Error(command.output, "the result is a pipeline file", "give -o a name that ends in .json");
  check_plot_name(command.plot);
  std::vector<std::string> words = command.inputs;
  words.push_back(command.target);
  PathClaims claims;
  const std::vector<NamedPath> paths = parse_named_paths(words);
  for (const NamedPath& named : paths) claims.claim_for_reading(named.path);
  std::vector<NamedFile> files = open_files(paths);
  NamedFile target = std::move(files.back());
  files.pop_back();

  LoadOptions loading =
      with_stated_rates(with_fed_files(command.pipeline, files, command.reading), files, command.reading);
  loading.outputs = {target.name};
  const Trainable model = load_trainable(command.pipeline.path, loading, options.seed);
  for (const fs::path& path : model.pipeline.files) claims.claim_for_reading(path);
  const std::vector<Recording> recordings =
      read_recordings(*model.pipeline.plan, std::move(files), std::move(target.file), command);

  defer_interruptions();
  Results results(command, std::move(claims));
  std::optional<Interruption> interruption;
  const FitResult result = [&] {
    ProgressBar bar;
    return fit(model, recordings, options, [&](const FitProgress& progress) {
      if (bar.is_due()) {
        bar.draw(static_cast<double>(progress.step) / static_cast<double>(options.steps),
                 fmt::format("loss {:.2e}, best {:.2e}", progress.loss, progress.best.held_out));
      }
      return !(interruption = take_interruption());
    });
  }();
  if (!interruption) interruption = take_interruption();

  const bool is_worth_keeping = result.ending != Ending::Diverged || result.best.step > 0;
  results.write(result, is_worth_keeping);
  if (is_worth_keeping) print_summary(result, command);
  if (result.ending == Ending::Diverged) {
    report("error: " + result.describe_divergence(options));
    return ExitStatus::Failed;
  }
  if (const auto warning = result.describe_doubt()) report_warning(command.output, *warning);
  if (interruption) {
    report("interrupted; the best weights so far were kept");
    die_of(*interruption);
  }
  return ExitStatus::Success;
}

}  // namespace pl
