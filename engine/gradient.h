#pragma once

#include <functional>

#include "engine/op.h"

namespace pl {

/// Successive frames of a value, and the loss's gradient with respect to them.
struct FrameRun {
  std::byte* values = nullptr;
  /// Null if nothing that is trained leads here.
  std::byte* gradient = nullptr;
  /// The number of the first frame.
  Frames first = 0;
  /// Zero for a constant, whose one frame stands at every instant.
  Index frame_bytes = 0;

  Index offset(Frames t) const { return (t - first) * frame_bytes; }
};

/// Memory that one thread lends to each op in turn.
class Scratch {
 public:
  /// Room for `count` elements with any contents, until the next call.
  template <class T>
  T* take(Index count) {
    const Index bytes = count * Index{sizeof(T)};
    if (bytes >= bytes_) buffer_ = Buffer(bytes_ = bytes + kAlignment);
    return buffer_.data<T>();
  }

 private:
  Buffer buffer_;
  Index bytes_ = 0;
};

/// An op's work in reverse mode: to add what output frames [first, first + count) contribute to the gradient
/// of each input. Padding is there to be read and written like any other frame.
struct BackwardCall {
  Frames first;
  Frames count;
  /// Frames of the first input from this number on are padding.
  Frames input_end;
  /// The op's inputs, and then its weights as constants.
  std::span<const FrameRun> inputs;
  FrameRun output;
  Scratch& scratch;

  bool wants(Index input) const { return inputs[input].gradient != nullptr; }

  template <class T>
  const T* in(Index input, Frames t) const {
    return reinterpret_cast<const T*>(inputs[input].values + inputs[input].offset(t));
  }
  template <class T>
  T* in_gradient(Index input, Frames t) const {
    return reinterpret_cast<T*>(inputs[input].gradient + inputs[input].offset(t));
  }
  template <class T>
  const T* out(Frames t) const {
    return reinterpret_cast<const T*>(output.values + output.offset(t));
  }
  template <class T>
  const T* out_gradient(Frames t) const {
    return reinterpret_cast<const T*>(output.gradient + output.offset(t));
  }
};

/// An op's backward pass, made for one set of weights and shared by every thread.
struct Backward {
  std::function<void(const BackwardCall&)> run;
  /// Which values of the forward pass it reads. The others need not be kept.
  bool reads_inputs = false;
  bool reads_output = false;
};

/// What a backward pass is planned for.
struct BackwardContext {
  std::vector<FrameType> inputs;
  FrameType output;
  /// For each input, whether calls will ask for its gradient.
  std::vector<bool> wanted;
};

/// A mixin for an op that has a gradient.
class Differentiable {
 public:
  virtual ~Differentiable() = default;
  virtual Backward make_backward(const BackwardContext& context) const = 0;
};

/// A mixin for an op that holds weights. One that is not Differentiable too must be lowered to ops that are,
/// in which its weights keep their places in this list, and are only rearranged or padded with zeros.
class Weighted {
 public:
  virtual ~Weighted() = default;
  virtual std::vector<Tensor> weights() const = 0;
  /// The same op with other weights of the same shapes.
  virtual OpPtr with_weights(std::span<const Tensor> weights) const = 0;
};

/// Makes a Backward's `run` from a lambda of the form `[]<class T>(T, const BackwardCall&) {...}`.
template <class Pass>
std::function<void(const BackwardCall&)> typed_pass(DType dtype, Pass pass) {
  return [dtype, pass = std::move(pass)](const BackwardCall& call) {
    with_type(dtype, [&](auto zero) { pass(zero, call); });
  };
}

}  // namespace pl
