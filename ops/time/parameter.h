#pragma once

#include "pulse/plan/streamable.h"
#include "pulse/time/ratio.h"

// A live parameter is a signal on the first input's clock. A node's frame reads the value that it had at
// the input frame that it is aligned with, so neither chunks nor lookahead move a change.

namespace pl {

/// One of the graph's parameters, as a description names it: a float64 scalar with no inputs and no clock.
/// `bind_parameters` replaces it with the ops below.
class Parameter final : public Streamable {
 public:
  explicit Parameter(Index index) : index_(index) {}
  Index index() const { return index_; }

  std::string_view name() const override { return "parameter"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override { return {{}, DType::Float64}; }
  Tensor evaluate(const Clips& clips) const override;

 private:
  Index index_;
};

/// The position of the parameter with this name. Throws an Error that suggests another.
Index find_parameter(const std::vector<GraphParameter>& parameters, std::string_view name);

/// The values of all the `parameters` at each frame of its input, and at `extra` frames after the last.
/// `to_first_input` is the first input's frames for each of those. A whole clip has no changes.
OpPtr make_parameter_signal(const std::vector<GraphParameter>& parameters, Ratio to_first_input,
                            Frames extra);

/// Frame j is input frame floor(j / ratio). With a ratio of zero, the one frame is the input's last.
OpPtr make_sample(Ratio ratio);

}  // namespace pl
