#pragma once

#include "ops/spec/op_spec.h"
#include "pulse/time/window.h"

// What convolutions and pools have in common in a pipeline file.

namespace pl {

/// `own`, then dilation, padding, layout and time_axis.
std::vector<Attribute> with_window_attributes(std::vector<Attribute> own);

/// `weights`, `bias`, `stride`, `groups` and `weights_layout`. `order` describes PyTorch's.
std::vector<Attribute> weight_attributes(std::string_view order);

Attribute layout_attribute();

/// A node's input as frames [space..., channels], and the windows that slide over it.
class WindowRequest {
 public:
  /// `kernel_rank` counts the kernel's axes; without one, it has an axis for each of the input's.
  WindowRequest(const NodeRequest& request, std::optional<Index> kernel_rank);

  NodeId input() const { return input_; }
  const Shape& space() const { return space_; }
  Index channels() const { return channels_; }

  /// A per-axis attribute, time first. Where time is the batch, `for_batch` stands for it.
  Shape per_axis(std::string_view attribute, Index for_batch) const;
  std::vector<Padding> padding() const;
  /// The windows, time first, without their padding.
  std::vector<Window> windows(const Shape& taps, const Shape& stride) const;
  /// The same, padded.
  std::vector<Window> padded_windows(const Shape& taps, const Shape& stride) const;

  /// Weights [a, b, kernel...], with their time axis moved to the front of the kernel.
  Tensor time_first(const Tensor& weights) const;
  /// Puts a result with channels last back into the layout that was asked for.
  NodeId finish(NodeId result) const;

 private:
  template <class T>
  std::vector<T> spread(std::string_view attribute, const T& for_batch) const;

  const NodeRequest& request_;
  NodeId input_;
  bool channels_first_;
  /// Absent where time is the batch.
  std::optional<Index> time_axis_;
  Shape space_;
  Index channels_ = 1;
};

/// A node's weights as [a, b, kernel...], whichever layout its file has. HWIO is [kernel..., in, out], and
/// `in_first` says whether `a` is the input's channels.
Tensor read_weights(const NodeRequest& request, bool in_first);

/// A node's bias, or zeros.
Tensor read_bias(const NodeRequest& request, Index channels);

}  // namespace pl
