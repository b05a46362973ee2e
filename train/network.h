#pragma once

#include "api/os/thread_pool.h"
#include "engine/gradient.h"
#include "train/training_graph.h"

namespace pl {

/// The gradient of each constant that has one, by its node. The other tensors are empty.
using Gradients = std::vector<Tensor>;

/// The signals that a network is given for one recording.
struct GivenSignals {
  /// [time, frame...] for each node that is Given.
  std::map<NodeId, Tensor> frames;
  /// The length of every signal in the graph, by its node.
  std::vector<Frames> lengths;
};

/// A training graph with its weights as they now are: the constants that follow from them, and a step and a
/// backward pass for each op. Between updates, any number of threads may share it.
class Network {
 public:
  /// A computed signal's op, ready to run.
  struct Layer {
    TimeRule rule;
    /// Null for an op that only copies frames.
    std::unique_ptr<Step> step;
    /// The most frames for one call of the step.
    Frames most_frames = 0;
    Backward backward;
    /// Whether it adds signals whose frames are like its own, so that each has the gradient of the result.
    bool is_plain_sum = false;
  };

  explicit Network(TrainingGraph graph);

  const TrainingGraph& graph() const { return graph_; }
  const Layer& layer(NodeId id) const { return layers_[id]; }
  /// After writing to a trained one, call `update`.
  Tensor& constant(NodeId id) { return constants_[id]; }
  const Tensor& constant(NodeId id) const { return constants_[id]; }
  void update(ThreadPool& pool);

  /// `inputs` are [time, frame...], in the order of the graph's.
  GivenSignals prepare(std::span<const Tensor> inputs) const;

  /// Zeros for the constants that signals read, or with `all` for every constant that varies.
  Gradients make_gradients(bool all) const;
  /// Carries the gradients of the constants that signals read back to the trained tensors. `all` is as made
  /// by `make_gradients(true)`.
  void carry_back(Gradients& all);

 private:
  OpPtr current_op(NodeId id) const;
  void evaluate_constant(NodeId id);
  void make_layer(NodeId id);

  TrainingGraph graph_;
  std::vector<Tensor> constants_;
  std::vector<Layer> layers_;
  /// The nodes whose ops hold weights that vary.
  std::vector<NodeId> weighted_;
  Scratch scratch_;
};

}  // namespace pl
