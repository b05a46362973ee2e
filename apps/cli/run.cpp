#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "api/pipeline.h"
#include "apps/cli/run/remote.h"
#include "apps/cli/run/replay.h"
#include "apps/cli/run/run_jobs.h"
#include "apps/io/interruption.h"
#include "apps/io/text.h"
#include "engine/error.h"
#include "pulse/run/pieces.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

/// Whether each input is a job of its own, with results in folders.
bool runs_file_by_file(const std::vector<NamedPath>& inputs, const std::vector<NamedPath>& outputs) {
  const auto could_be_folder = [](const NamedPath& output) {
    std::error_code ignored;
    return is_folder(output) ||
           (output.path != "-" && !output.path.has_extension() && !fs::exists(output.path, ignored));
  };
  const bool many = std::any_of(inputs.begin(), inputs.end(), is_folder) ||
                    (inputs.size() > 1 && inputs[0].name == inputs[1].name);
  return many && std::all_of(outputs.begin(), outputs.end(), could_be_folder);
}

/// Whether no one waits at the other end of a pipe.
bool are_all_files(const std::vector<NamedPath>& paths) {
  return std::none_of(paths.begin(), paths.end(), [](const NamedPath& named) {
    std::error_code ignored;
    return named.path == "-" || fs::is_other(named.path, ignored);
  });
}

/// Whether only the result matters: not when its frames come, or that a stream could carry on from it.
bool is_whole_signal_run(const RunCommand& command) {
  return !command.realtime && !command.delayed && command.save_state.empty() && command.load_state.empty() &&
         are_all_files(parse_named_paths(command.inputs)) &&
         are_all_files(parse_named_paths(command.outputs));
}

/// Loads the pipeline with just the outputs that are asked for. The result takes over `claims`, unless this
/// throws.
JobSetup prepare(const RunCommand& command, LoadOptions options, const std::vector<NamedPath>& outputs,
                 PathClaims& claims) {
  JobSetup setup{.options = command};
  for (const NamedPath& output : outputs) {
    const Index position =
        std::find(options.outputs.begin(), options.outputs.end(), output.name) - options.outputs.begin();
    if (position == std::ssize(options.outputs)) {
      options.outputs.push_back(output.name);
    } else if (output.name.empty()) {
      throw Error("two -o flags name no output, and each would get the first", "write them as -o NAME=FILE");
    }
    setup.destinations.push_back({position, output.path, is_folder(output)});
  }
  options.prefers_long_pulse = is_whole_signal_run(command);
  const Pipeline pipeline = load_pipeline(command.pipeline.path, options);
  setup.plan = pipeline.plan;
  setup.changes = read_changes(command, *setup.plan);
  for (const Port& port : setup.plan->outputs) check_delay(port, command);
  setup.claims = std::move(claims);
  for (const fs::path& path : pipeline.files) setup.claims.claim_for_reading(path);
  setup.claims.claim_for_reading(command.change_file);
  // A run may replace the state that it resumed from.
  if (std::error_code ignored; !fs::equivalent(command.load_state, command.save_state, ignored))
    setup.claims.claim_for_reading(command.load_state);
  return setup;
}

/// The signal files in a folder, by name. Hidden files and subfolders are left alone.
std::vector<fs::path> list_signals(const fs::path& folder, const ReadOptions& reading) {
  std::vector<fs::path> files;
  Index others = 0;
  std::error_code fault;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, fault)) {
    const fs::path& path = entry.path();
    if (std::error_code ignored; entry.is_directory(ignored) || path.filename().string().starts_with('.'))
      continue;
    if (format_of(path) || (!reading.pcm_type.empty() && is_named_raw(path))) {
      files.push_back(path);
    } else {
      ++others;
    }
  }
  if (fault) {
    throw Error(folder.string(), fmt::format("cannot read the folder ({})", fault.message()),
                "check its path and permissions");
  }
  if (files.empty())
    throw Error(folder.string(), "the folder holds no audio, .npy or .csv files",
                "name the files themselves");
  if (others > 0) {
    report_warning(folder.string(),
                   fmt::format("skipped {} without a signal file's extension", count_of(others, "file")));
  }
  std::sort(files.begin(), files.end());
  return files;
}

PlanAsStated plan_as_stated(const RunCommand& command) {
  return [&command, plan = std::shared_ptr<const Plan>()]() mutable {
    LoadOptions options = command.pipeline.options;
    options.resample = false;
    if (!plan) plan = load_pipeline(command.pipeline.path, options).plan;
    return plan;
  };
}

/// What `with_stated_rate` takes from a file.
using RateOptions = std::pair<decltype(LoadOptions::rates), decltype(LoadOptions::held_edges)>;

/// Each rate has a plan of its own, so that a file gives what it would if it ran alone.
std::map<RateOptions, std::vector<NamedPath>> group_by_plan(const RunCommand& command,
                                                            const std::vector<NamedPath>& files) {
  const PlanAsStated as_stated = plan_as_stated(command);
  std::map<RateOptions, std::vector<NamedPath>> groups;
  for (const NamedPath& file : files) {
    LoadOptions options = command.pipeline.options;
    try {
      if (fs::is_regular_file(file.path)) {
        NamedFile named{"", InputFile(file.path)};
        options = with_stated_rate(options, named, command.reading, as_stated);
      }
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): its job will report the fault.
    }
    groups[{options.rates, options.held_edges}].push_back(file);
  }
  return groups;
}

/// The options for a run in which this file stands for the others. Its job will report any fault of its own.
LoadOptions fed_with(const RunCommand& command, const NamedPath& file) try {
  if (!fs::is_regular_file(file.path)) return command.pipeline.options;
  std::vector<NamedFile> files = open_files({file});
  return with_fed_files(command.pipeline, files, command.reading);
} catch (const std::runtime_error&) {
  return command.pipeline.options;
}

JobsOutcome run_each(JobSetup& setup, const std::vector<NamedPath>& files, Index threads) {
  if (setup.plan->inputs.size() > 1) {
    throw Error(setup.options.pipeline.path, "a pipeline with several inputs cannot run file by file",
                "give NAME=FILE for each input");
  }
  for (Destination& destination : setup.destinations) destination.is_folder = true;
  create_folders(setup.destinations);
  return run_jobs(setup, std::ssize(files), threads,
                  [&](Index i) { return std::make_unique<Job>(setup, open_files({files[i]})); });
}

ExitStatus run_file_by_file(const RunCommand& command, const std::vector<NamedPath>& inputs,
                            const std::vector<NamedPath>& outputs) {
  if (!command.plot.empty())
    throw Error("--plot", "a plot shows one run, and these are many", "run one file");
  if (!command.save_state.empty() || !command.load_state.empty()) {
    throw Error(command.save_state.empty() ? "--load-state" : "--save-state",
                "saved state belongs to one signal, and these are many", "run one file");
  }
  std::vector<NamedPath> files;
  for (const NamedPath& input : inputs) {
    if (!is_folder(input)) {
      files.push_back(input);
      continue;
    }
    for (const fs::path& path : list_signals(input.path, command.reading))
      files.push_back({input.name, path});
  }
  PathClaims claims;
  for (const NamedPath& file : files) claims.claim_for_reading(file.path);
  ExitStatus status = ExitStatus::Success;
  Index failed = 0;
  const auto groups = group_by_plan(command, files);
  for (const auto& [stated, group] : groups) {
    LoadOptions options = fed_with(command, group.front());
    std::tie(options.rates, options.held_edges) = stated;
    std::optional<JobSetup> setup;
    try {
      setup.emplace(prepare(command, options, outputs, claims));
    } catch (const Error& error) {
      if (groups.size() == 1) throw;
      // The pipeline may suit the other rates.
      status = std::max(status, report_fault(error.within(group.front().path.string())));
      failed += std::ssize(group);
      continue;
    }
    const JobsOutcome outcome = run_each(*setup, group, command.threads);
    status = std::max(status, outcome.status);
    failed += outcome.failed;
    claims = std::move(setup->claims);
  }
  if (failed > 0 && files.size() > 1) {
    report(fmt::format("{} of {} files failed{}", failed, files.size(),
                       failed < std::ssize(files) ? "; the others were written" : ""));
  }
  return status;
}

ExitStatus run_once(const RunCommand& command, const std::vector<NamedPath>& inputs,
                    const std::vector<NamedPath>& outputs) {
  for (const NamedPath& input : inputs) {
    if (!is_folder(input)) continue;
    throw Error(input.path.string(), "the results of a folder go to a folder", "give -o FOLDER/");
  }
  std::vector<NamedFile> files = open_files(inputs);
  PathClaims claims;
  const LoadOptions fed = with_fed_files(command.pipeline, files, command.reading);
  JobSetup setup = prepare(command, with_stated_rates(fed, files, command.reading, plan_as_stated(command)),
                           outputs, claims);
  const bool has_chunks = command.chunking.size || command.chunking.random;
  if (is_whole_signal_run(command) && !has_chunks && setup.plan->inputs.size() == 1 &&
      can_be_cut(*setup.plan))
    setup.pieces = command.threads;
  create_folders(setup.destinations);
  for (const NamedPath& input : inputs) setup.claims.claim_for_reading(input.path);
  // What came through a pipe cannot be had again.
  if (std::any_of(files.begin(), files.end(), [](const NamedFile& named) { return !named.file.size(); }))
    let_interruptions_end_capture();
  const ExitStatus status = run_jobs(setup, 1, command.threads, [&](Index) {
                              return std::make_unique<Job>(setup, std::move(files));
                            }).status;
  if (const auto interruption = capture_interruption()) {
    if (status == ExitStatus::Success) report("interrupted; the results of the input so far were kept");
    die_of(*interruption);
  }
  return status;
}

}  // namespace

ExitStatus execute(const RunCommand& command) {
  check_options(command);
  if (!command.remote.empty()) return run_remotely(command);
  if (!command.token_file.empty()) throw Error("--token-file is for --remote", "leave it out");
  if (command.inputs.empty()) {
    if (is_recording(command.pipeline.path)) return replay_recording(command);
    throw Error("INPUT is required", "see 'pulseline run --help'");
  }
  const std::vector<NamedPath> inputs = parse_named_paths(command.inputs);
  const std::vector<NamedPath> outputs = parse_named_paths(command.outputs);
  defer_interruptions();
  return runs_file_by_file(inputs, outputs) ? run_file_by_file(command, inputs, outputs)
                                            : run_once(command, inputs, outputs);
}

}  // namespace pl
