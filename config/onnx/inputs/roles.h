#pragma once

#include <functional>

#include "config/onnx/inputs/dimensions.h"
#include "config/onnx/inputs/expectations.h"
#include "engine/op.h"

// Which of a model's inputs are signals, and where their time lies. docs/models.md has the rules. What the
// evidence leaves open is reported, and never guessed.

namespace pl::onnx {

struct InputRole {
  enum class Kind {
    /// Time is on the one axis in `axes`.
    Signal,
    /// Time could be on any of `axes`, which are symbolic.
    Ambiguous,
    /// No axis is symbolic, but for a batch. Time could be on any of `axes`.
    Fixed,
    /// A speaker, a length or an initial state, beside a signal.
    Side,
  };

  const InputData* input = nullptr;
  /// Whether a file or a node is about to feed it, and the shape of those frames if that is known.
  bool is_fed = false;
  std::optional<Shape> frame;
  Kind kind = Kind::Signal;
  Shape axes;
};

struct InputEvidence {
  const Expectations& expected;
  /// The user's: none, one for all inputs, or one for each.
  Shape axes;
  std::optional<Frames> window;
  /// The inputs that are inner tensors.
  std::vector<std::string> inner;
  /// Whether, with time on these axes of the inputs, the model streams and some frame depends on another.
  std::function<bool(const Shape& axes)> works_along;
};

/// Fills in the `kind` and the `axes` of each. Throws if an input's shape is not stated.
void find_roles(std::vector<InputRole>& roles, const InputEvidence& evidence);

/// Throws an Error that says what is open, unless the role is Signal.
void require_signal(const InputRole& role, const InputEvidence& evidence);

/// Whether a recurrent layer only starts from an input, or nothing feeds it and it is named like state.
bool seems_state(const InputRole& role, const Expectations& expected);

}  // namespace pl::onnx
