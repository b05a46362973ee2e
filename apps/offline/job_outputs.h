#pragma once

#include "apps/offline/changes.h"
#include "apps/offline/destinations.h"
#include "apps/offline/job_stream.h"
#include "apps/plot/plot.h"

namespace pl {

/// What all the jobs of a run share.
struct JobSetup {
  const JobOptions& options;
  std::shared_ptr<const Plan> plan;
  std::vector<Destination> destinations;
  PathClaims claims;
  std::vector<Change> changes;
  /// The threads among which one file may be cut into pieces.
  Index pieces = 1;
};

/// Throws an Error if the files do not suit the plan.
Sources open_sources(const JobSetup& setup, std::vector<NamedFile> files);

/// All that one job writes: a file for each destination, the plot and the saved state. None appears before
/// `commit`.
class JobOutputs {
 public:
  /// Frames are numbered on from those that `start` has delivered, if there is one.
  JobOutputs(JobSetup& setup, const Sources& sources, const JobStream* start);

  /// What follows comes from a stream that began at frame `origin` of the first input: `stream`, or else a
  /// new one.
  void begin_part(Frames origin, const JobStream* stream = nullptr);

  /// Frames as they were read, for the plot.
  void note_input(Index input, const std::byte* frames, Frames count);
  void write(Index output, const std::byte* frames, Frames count);
  void write_state(std::span<const SavedState> streams);
  /// Completes every file, and only then gives each its name.
  void commit();

  void report_warnings(const Warn& warn) const;

 private:
  struct Sink {
    Index output;
    std::unique_ptr<OutputFile> file;
    std::unique_ptr<SignalWriter> writer;
  };

  void start_plot(const JobSetup& setup, const Sources& sources);
  void write_silence(Index output, const Port& port, Index channels);

  std::vector<Sink> sinks_;
  std::unique_ptr<OutputFile> state_file_;
  std::unique_ptr<OutputFile> plot_file_;
  /// The plan's inputs, and then its outputs. Empty without a plot.
  std::vector<PlotRow> plot_rows_;
  Index input_count_;
  TimeUnit plot_unit_;
};

}  // namespace pl
