#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pulse/plan/line.h"
#include "pulse/time/clock.h"

namespace pl {

/// A step, wired to its lines.
struct Stage {
  std::unique_ptr<Step> step;
  std::vector<Operand> operands;
  int line = 0;
  /// Counts the frames of the step's calls.
  int clock = 0;
  Index state_offset = 0;
  /// For a recurrent or whole-stream step, the name of its record in saved state.
  std::string record;
  /// The name of its node, for reports.
  std::string node;
};

/// The most streams that are ever stepped together.
constexpr Index kMostLanes = 24;

/// What a plan runs. Input i has clock i and line i.
struct Program {
  struct Output {
    Operand operand;
    Frames most_frames;
  };

  /// In ticks.
  Frames pulse = 0;
  int inputs = 0;
  int fastest_input = 0;
  int parameters = 0;
  /// Whether NaN and infinity are replaced at the inputs, and counted at the outputs.
  bool cleans_inputs = true;
  std::vector<Clock> clocks;
  std::vector<Line> lines;
  std::vector<Stage> stages;
  std::vector<Output> outputs;

  /// A stream's memory, and the scratch lines of one stream in a workspace.
  Index state_bytes = 0;
  Index scratch_bytes = 0;
  /// How many streams are worth stepping together.
  Index lanes = 1;
};

}  // namespace pl
