#pragma once

// From the files that a user names to readers that suit a plan's inputs.

#include <filesystem>
#include <functional>

#include "apps/offline/job_options.h"
#include "pulse/plan/plan.h"
#include "pulse/run/incidents.h"

namespace pl {

/// Where warnings go: to the console, or into the headers of a response.
using Warn = std::function<void(std::string_view place, std::string_view message)>;

/// Whether two rates differ only as a file's rounding can make them.
bool same_rate(double a, double b);

struct NamedPath {
  /// Empty if none was given.
  std::string name;
  std::filesystem::path path;
};

/// Parses each [NAME=]PATH. An '=' in the name of a file that exists, or after a folder that does, is part
/// of the path.
std::vector<NamedPath> parse_named_paths(const std::vector<std::string>& words);

struct NamedFile {
  std::string name;
  InputFile file;
};

std::vector<NamedFile> open_files(const std::vector<NamedPath>& paths);

/// Gives the pipeline's plan as it is without --resample.
using PlanAsStated = std::function<std::shared_ptr<const Plan>()>;

/// Adds the rates that the files state, for a pipeline that states none or that is to be resampled.
LoadOptions with_stated_rates(LoadOptions options, std::vector<NamedFile>& files, const ReadOptions& reading,
                              const PlanAsStated& as_stated = {});
/// The same for one file.
LoadOptions with_stated_rate(LoadOptions options, NamedFile& named, const ReadOptions& reading,
                             const PlanAsStated& as_stated);

/// Tells a bare model which files it will be fed. Nothing is consumed.
LoadOptions with_fed_files(const PipelineChoice& pipeline, std::vector<NamedFile>& files,
                           const ReadOptions& reading);

/// For a command that reads no file: throws an Error if --rate names no input, and warns if it has no effect.
void check_given_rates(const Plan& plan, const LoadOptions& options, const Warn& warn);

/// The signal for one input of a plan.
struct Source {
  /// The file, as messages call it.
  std::string place;
  std::filesystem::path path;
  FileFormat format;
  std::unique_ptr<SignalReader> reader;
};

/// A signal for each input of a plan, in the plan's order.
struct Sources {
  std::vector<Source> signals;
  /// Above 1, the plan is mono and runs once for each channel of the files.
  Index channels = 1;
  /// The rate of the first input, from the plan or else from a file.
  std::optional<double> rate;
  /// Whether the stream reads a NaN as zero.
  bool is_sound = false;

  /// The rate of any input or output of the plan.
  std::optional<double> rate_of(const Port& port) const;
};

/// Gives each input its file: by name, or else in order. Throws an Error if a frame or a rate does not fit.
Sources match_inputs(const Plan& plan, std::vector<NamedFile> files, const PipelineChoice& choice,
                     const ReadOptions& reading);

/// Warns that `count` samples were NaN or infinite, or with `strict` throws an Error.
void report_non_finite(const Sources& sources, Index count, bool strict, const Warn& warn);

/// Throws a fault. Warns of restarts and of output that is NaN or infinite, or with `strict` throws an Error.
void report_incidents(const Sources& sources, const Incidents& incidents, bool strict, const Warn& warn);

}  // namespace pl
