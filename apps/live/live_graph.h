#pragma once

// From a pipeline as written to a plan whose sound is at a card's rate on both sides.

#include "apps/io/card/card_format.h"
#include "config/files.h"
#include "config/graph_facts.h"
#include "pulse/plan/plan.h"

namespace pl {

/// The outputs to play and to print. If neither is named, the first that is sound is played and the first
/// that is events is printed; failing both, the first of all is printed.
struct OutputChoice {
  std::string play;
  std::string print;
};

/// A graph with an output to play, one to print, or both in that order.
struct LiveGraph {
  Graph graph;
  bool plays = false;
  bool prints = false;
  /// What planning it may ask for.
  Limits limits;
  /// Only those that hold for the card's plan too: `quantize`, the fingerprints, and the outputs' labels.
  GraphFacts facts;

  double rate() const { return graph.inputs().front().rate.value_or(0); }
  /// Those of all the inputs together.
  Index input_channels() const;
  Index played_channels() const { return plays ? graph[graph.outputs().front().node].type.size() : 0; }
};

struct LivePlan {
  std::shared_ptr<const Plan> plan;
  bool plays = false;
  bool prints = false;
  /// Above 1, the plan is mono and runs once for each of the card's input channels.
  Index copies = 1;
};

/// Inputs with no rate in the file or in `options` get `card_rate`. Even after an Error, `files_read` lists
/// what was read.
LiveGraph read_live_graph(const std::filesystem::path& path, LoadOptions options, const OutputChoice& choice,
                          double card_rate, std::vector<std::filesystem::path>& files_read);

/// The pulse is the card's block unless one is given. Throws an Error if the channels do not fit.
LivePlan plan_for_card(const LiveGraph& live, const CardFormat& card, std::optional<Frames> pulse = {});

}  // namespace pl
