#pragma once

#include "engine/weight_trace.h"
#include "pulse/plan/timing.h"

namespace pl {

/// A graph as written, with the way from each trained tensor to the first output laid open: constants that
/// were folded from one are ops again, and the weights that an op holds are nodes. Live parameters stand at
/// their declared values.
class TrainingGraph {
 public:
  enum class Role {
    Unused,
    /// One frame for every instant.
    Constant,
    /// A signal that is known before training: an input, the result of an op without a gradient, or one that
    /// is computed ahead.
    Given,
    /// A signal that is computed for each segment.
    Computed
  };

  /// `trained` lists constants of `written`, and inputs whose gradient is wanted. Throws an Error that names
  /// an op without a gradient, if one comes after them.
  TrainingGraph(const Graph& written, const WeightTrace& trace, std::span<const NodeId> trained);

  /// Makes Given the signals that nothing trained leads to, if they then need at most so many bytes for each
  /// frame of the first input. Frozen layers then run once, and not at every step.
  void compute_ahead(double most_bytes);

  const Graph& graph() const { return open_.graph; }
  const Timing& timing() const { return timing_; }
  NodeId output() const { return graph().outputs().front().node; }
  /// The node here for each of `trained`. It is Unused if the output does not depend on it.
  const std::vector<NodeId>& trained() const { return open_.trained; }

  Role role(NodeId id) const { return roles_[id]; }
  /// Whether a node depends on anything that is trained.
  bool varies(NodeId id) const { return open_.varies[id]; }
  /// A node's inputs, and then its weights if any of them varies.
  const std::vector<NodeId>& operands(NodeId id) const { return open_.operands[id]; }

  /// How far the input that one output frame depends on stretches beyond one frame, in output frames.
  Frames context() const;

 private:
  struct Opened {
    Graph graph;
    std::vector<std::vector<NodeId>> operands;
    std::vector<bool> varies;
    std::vector<NodeId> trained;
  };
  class Opener;

  std::vector<Role> find_roles(bool computes_ahead) const;
  void refuse_obstacles(const WeightTrace& trace, std::span<const NodeId> trained) const;

  Opened open_;
  Timing timing_;
  std::vector<Role> roles_;
};

}  // namespace pl
