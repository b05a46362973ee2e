#pragma once

// What a sound card plays and prints of a pipeline, and how their channels meet.

#include "api/sound_graph.h"
#include "apps/io/card/card_format.h"

namespace pl {

/// The outputs to play and to print. If neither is named, the first that is sound is played and the first
/// that is events is printed; failing both, the first of all is printed.
struct OutputChoice {
  std::string play;
  std::string print;
};

/// A graph with an output to play, one to print, or both in that order.
struct LiveGraph : SoundGraph {
  bool plays = false;
  bool prints = false;

  Index played_channels() const { return plays ? graph[graph.outputs().front().node].type.size() : 0; }
};

struct LivePlan {
  std::shared_ptr<const Plan> plan;
  bool plays = false;
  bool prints = false;
  /// Above 1, the plan is mono and runs once for each of the card's input channels.
  Index copies = 1;
};

/// As `read_sound_graph`, with only the chosen outputs.
LiveGraph read_live_graph(const std::filesystem::path& path, LoadOptions options, const OutputChoice& choice,
                          double card_rate, std::vector<std::filesystem::path>& files_read);

/// The pulse is the card's block unless one is given. Throws an Error if the channels do not fit.
LivePlan plan_for_card(const LiveGraph& live, const CardFormat& card, std::optional<Frames> pulse = {});

}  // namespace pl
