#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "engine/tensor.h"

namespace pl {

/// A count of frames, or the number of one.
using Frames = std::int64_t;

/// What a value holds at one instant: its tensor without the time axis.
struct FrameType {
  Shape shape;
  DType dtype = DType::Float32;

  Index size() const { return element_count(shape); }
  Index bytes() const { return size() * size_of(dtype); }
  bool operator==(const FrameType&) const = default;
};

/// What an op is given to evaluate whole clips.
struct Clips {
  /// Each is [batch, time, frame...]. A constant is [1, 1, frame...], and stands for every frame.
  std::vector<Tensor> inputs;
  std::vector<bool> is_constant;
  FrameType output;
  Index batch = 1;
  /// The length of the graph's fastest input, for ops whose own length is a function of it.
  Frames graph_length = 1;

  Frames length(Index input) const { return inputs[input].shape()[1]; }
  /// The length of a join: that of the shortest input from `first` on, and at most `limit`.
  Frames shortest(Index first = 0, Frames limit = INT64_MAX) const;
  Shape frame_shape(Index input) const;

  /// A zeroed result of `frames` frames.
  Tensor make_output(Frames frames) const;

  /// A result of `frames` frames, each written by `compute(clip, t, T* frame)`, in order.
  template <class Compute>
  Tensor for_each_frame(Frames frames, Compute&& compute) const {
    Tensor result = make_output(frames);
    const Index size = output.size();
    with_type(output.dtype, [&]<class T>(T) {
      for (Index i = 0; i < batch * frames; ++i) compute(i / frames, i % frames, result.data<T>() + i * size);
    });
    return result;
  }

  template <class T>
  const T* frame(Index input, Index clip, Frames t) const {
    const Tensor& tensor = inputs[input];
    if (is_constant[input]) return tensor.data<T>();
    return tensor.data<T>() + (clip * length(input) + t) * element_count(tensor.shape(), 2, tensor.rank());
  }
};

/// An operation on whole clips, with one result. Ops are immutable, and graphs share them.
class Op {
 public:
  virtual ~Op() = default;

  virtual std::string_view name() const = 0;

  /// The type of the result's frames. Throws an Error if the inputs do not suit the op.
  virtual FrameType infer(std::span<const FrameType> inputs) const = 0;

  /// The plain definition of the op, against which its streaming step is tested.
  virtual Tensor evaluate(const Clips& clips) const = 0;

  /// Whether each frame of the result depends on the same frame of the inputs alone, so that constant
  /// inputs give a constant result.
  virtual bool is_framewise() const = 0;

  /// Multiply-adds for one frame of the result.
  virtual double macs(std::span<const FrameType> /*inputs*/, const FrameType& /*output*/) const { return 0; }
};

using OpPtr = std::shared_ptr<const Op>;

}  // namespace pl
