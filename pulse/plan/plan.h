#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph.h"
#include "engine/limits.h"
#include "engine/quantize.h"
#include "pulse/plan/events.h"
#include "pulse/plan/fingerprint.h"
#include "pulse/time/ratio.h"

namespace pl {

struct Program;

/// A slower signal is a measurement rather than sound.
constexpr double kLowestSoundRate = 4000;

/// An input or an output of a plan.
struct Port {
  std::string name;
  FrameType type;
  /// Frames for each frame of the first input. Zero for a result that comes once, at flush.
  Ratio ratio;
  /// Frames a second, if known.
  std::optional<double> rate;
  /// The most frames that pass in one pulse.
  Frames most_frames = 0;
  /// Output frame j can leave once frame floor(j / ratio) + lookahead of the first input has arrived.
  /// Absent if the output waits for the end.
  std::optional<Frames> lookahead;
  /// The latency that a listener hears, in output frames. A centred conv of 5 taps needs 2 future frames, so
  /// a sound card gets 2 frames of silence first.
  std::optional<Frames> delay;
  /// For an input, what each stream holds for its delay line.
  Index stream_bytes = 0;
  /// For an output, whether its frames tell of events.
  EventKind events = EventKind::None;
  /// A name for each channel, or none.
  std::vector<std::string> labels;
  /// If the frames are spectra, the Hz from one bin to the next. The first bin is at 0 Hz.
  std::optional<double> bin_width;
  /// A name for each of those spectra, or none.
  std::vector<std::string> spectrum_labels;
  /// The lookahead once the start-up is over. It is less where a model mirrors the start of the clip, and so
  /// must wait longer for its first frames.
  std::optional<Frames> steady_lookahead;

  /// A NaN at an input is read as zero in sound, where that is silence. To a sensor's signal that carries
  /// gravity zero would be a shock, so there the channel's last finite value stands in.
  bool holds_last_finite() const { return rate.value_or(0) < kLowestSoundRate; }

  /// The values in a frame of a signal, or the channels that a detector watches.
  Index channels() const { return events == EventKind::None ? type.size() : type.size() / kEventFrameSize; }
};

/// One step of a plan, as reports show it.
struct StageSummary {
  /// The node whose value the step computes.
  std::string name;
  std::string op;
  double macs_per_pulse = 0;
  /// What each stream holds for the step: its result's delay line, and its state.
  Index stream_bytes = 0;
  /// Its packed weights, which all streams share.
  Index weight_bytes = 0;
};

/// A graph made ready to stream: packed weights, steps, and the layout of a stream's memory. It is
/// immutable, and any number of streams and threads share it.
struct Plan {
  /// The frames of the first input that the plan is sized and tuned for.
  Frames pulse = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<GraphParameter> parameters;
  std::vector<StageSummary> stages;
  /// A digest of the pipeline as written and of its weights, whatever the pulse and the outputs chosen.
  std::uint64_t identity = 0;
  /// For each node that has state, under the name of its record in a SavedState.
  std::map<std::string, Fingerprint> fingerprints;
  /// Those of its load, which also hold for its streams' state files.
  Limits limits;
  /// What its weights were narrowed to on request.
  Quantize quantize = Quantize::None;
  /// The frames of the first input after which every stride repeats.
  Frames period = 1;
  /// How many past frames of the first input can still reach an output, other than through a node's state.
  Frames receptive_field = 0;
  /// True if no node has recurrent state or counts frames, so that the output depends only on the last
  /// `receptive_field` frames. A stream that starts a multiple of `period` late then agrees after that many.
  bool forgets = true;
  /// The memory of one StreamState.
  Index stream_bytes = 0;
  /// The scratch memory that one stream needs while it is being processed.
  Index scratch_bytes = 0;
  std::shared_ptr<const Program> program;

  double macs_per_pulse() const {
    double total = 0;
    for (const StageSummary& stage : stages) total += stage.macs_per_pulse;
    return total;
  }
  Index weight_bytes() const {
    Index total = 0;
    for (const StageSummary& stage : stages) total += stage.weight_bytes;
    return total;
  }
};

}  // namespace pl
