#pragma once

#include <chrono>

#include "apps/offline/job_outputs.h"
#include "apps/offline/job_stream.h"

namespace pl {

/// One set of input files on its way to one set of output files, through a stream for each channel. The
/// caller repeats `read`, advancing the streams, and `write`, until it is finished.
class Job {
 public:
  /// Throws an Error if the files do not suit the plan.
  Job(JobSetup& setup, std::vector<NamedFile> files);

  std::vector<JobStream>& streams() { return streams_; }
  /// Whether its blocks are long, so as to be cut into JobSetup::pieces.
  bool is_in_pieces() const { return is_in_pieces_; }

  /// Refills each input's queue that has less than a pulse.
  void read();
  /// Empties the outputs' queues into the files, and completes those once the streams have ended.
  void write();
  bool is_finished() const { return is_finished_; }

  std::optional<double> progress() const { return sources_.signals.front().reader->progress(); }
  /// How much of the first input has been read: "12.5 s" or "600 frames".
  std::string describe_position() const;
  void report_warnings(const Warn& warn) const;

 private:
  void read_input(Index input);
  /// False if the input has come to a long gap, and so has ended for now.
  bool follow_parts(Index input);
  void write_output(Index output);
  void wait_for_real_time(Index input) const;
  Index non_finite_count() const;
  Incidents incidents() const;
  void report_what_was_left(const Warn& warn) const;

  const JobOptions& options_;
  const Plan& plan_;
  Sources sources_;
  bool is_in_pieces_;
  std::vector<JobStream> streams_;
  JobOutputs outputs_;
  /// Those that a resumed stream had met before, less those that a restart has made it forget.
  Index earlier_non_finite_ = 0;
  /// A block of frames with their channels side by side, as files have them.
  std::vector<std::byte> interleaved_;
  std::vector<Frames> frames_read_;
  /// For each input, whether the streams have had any of it since they last began.
  std::vector<bool> is_in_part_;
  /// The whole signal's number for the files' frame 0, which is above 0 in a resumed run.
  Frames resumed_at_;
  /// Whether a long gap has restarted the streams.
  bool has_parts_ = false;
  Incidents earlier_parts_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool is_finished_ = false;
};

}  // namespace pl
