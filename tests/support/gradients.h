#pragma once

#include "train/tape.h"

namespace pl::test {

/// A graph on given inputs. Its variables are each traced tensor, and then each input.
class Differentiation {
 public:
  Differentiation(const Graph& graph, const WeightTrace& trace, std::vector<Tensor> inputs)
      : network_({graph, trace, variables(graph, trace)}),
        given_(network_.prepare(inputs)),
        tape_(network_) {}

  FrameRange whole() const { return {0, given_.lengths[network_.graph().output()]}; }

  /// Takes effect at the next call.
  Tensor& variable(std::size_t i) {
    const NodeId id = network_.graph().trained()[i];
    return given_.frames.contains(id) ? given_.frames[id] : network_.constant(id);
  }

  Tensor output(FrameRange segment) {
    network_.update(pool_);
    const FrameRun run = tape_.forward(given_, segment, false);
    Tensor frames(concatenated({segment.count()}, type().shape), type().dtype);
    std::memcpy(frames.bytes(), run.values + run.offset(segment.begin), segment.count() * run.frame_bytes);
    return frames;
  }

  /// For each variable, the gradient of the sum of output(segment) * `weighting`. Those of the traced tensors
  /// are summed over `passes`.
  std::vector<Tensor> gradients(const Tensor& weighting, FrameRange segment, int passes = 1) {
    network_.update(pool_);
    Gradients all = network_.make_gradients(true);
    for (; passes > 0; --passes) {
      const FrameRun run = tape_.forward(given_, segment, true);
      std::memcpy(run.gradient + run.offset(segment.begin), weighting.cast(type().dtype).bytes(),
                  segment.count() * run.frame_bytes);
      tape_.backward(all);
    }
    network_.carry_back(all);
    std::vector<Tensor> result;
    for (const NodeId id : network_.graph().trained()) {
      if (!given_.frames.contains(id)) {
        result.push_back(all[id]);
        continue;
      }
      Tensor& gradient = result.emplace_back(given_.frames[id].shape(), given_.frames[id].dtype());
      const Index bytes = network_.graph().graph()[id].type.bytes();
      if (tape_.gradient(id) == nullptr) continue;
      std::memcpy(gradient.bytes() + tape_.range(id).begin * bytes, tape_.gradient(id),
                  tape_.range(id).count() * bytes);
    }
    return result;
  }

 private:
  static std::vector<NodeId> variables(const Graph& graph, const WeightTrace& trace) {
    std::vector<NodeId> nodes;
    for (const NamedWeights& tensor : trace.tensors) nodes.push_back(tensor.constant);
    for (const GraphInput& input : graph.inputs()) nodes.push_back(input.node);
    return nodes;
  }
  const FrameType& type() const { return network_.graph().graph()[network_.graph().output()].type; }

  Network network_;
  GivenSignals given_;
  Tape tape_;
  ThreadPool pool_{1};
};

}  // namespace pl::test
