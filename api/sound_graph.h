#pragma once

// A pipeline in an audio callback: from the graph as written to a plan whose sound is at the host's rate on
// both sides. The host is a sound card, or a program that loads a plug-in.

#include <filesystem>
#include <span>

#include "config/graph_facts.h"
#include "config/load_options.h"
#include "pulse/plan/plan.h"

namespace pl {

class Timing;

/// A graph as written, in which every input has a rate.
struct SoundGraph {
  Graph graph;
  /// What planning it may ask for.
  Limits limits;
  /// Only those that still hold at another rate: `quantize`, the fingerprints, and the channels' labels.
  GraphFacts facts;
  /// The pulse that its options or its file state, at its own rate.
  std::optional<Frames> pulse;

  double rate() const { return graph.inputs().front().rate.value_or(0); }
  /// Those of all the inputs together.
  Index input_channels() const;
};

/// Inputs with no rate in the file or in `options` get `host_rate`. Even after an Error, `files_read` lists
/// what was read.
SoundGraph read_sound_graph(const std::filesystem::path& path, LoadOptions options, double host_rate,
                            std::vector<std::filesystem::path>& files_read);

/// Whether the node's frames are a row of channels, and come often enough to be heard.
bool is_sound(const Graph& graph, const Timing& timing, NodeId node);

/// The plan's inputs are at `host_rate`. Its first output is at that rate too, and has the channels of the
/// graph's first `played` outputs side by side, so that these share one delay. The graph's other outputs
/// follow at their own rates.
std::shared_ptr<const Plan> plan_for_host(const SoundGraph& sound, Index played, double host_rate,
                                          std::optional<Frames> pulse);

/// A filter that has blown up must not poison whatever the host feeds.
void silence_non_finite(std::span<float> samples) noexcept;

}  // namespace pl
