#pragma once

#include <array>
#include <functional>

#include "train/network.h"

namespace pl {

/// Frames [begin, end).
struct FrameRange {
  Frames begin = 0;
  Frames end = 0;

  Frames count() const { return std::max<Frames>(end - begin, 0); }
  FrameRange within(FrameRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool operator==(const FrameRange&) const = default;
};

/// One thread's reverse-mode differentiation of a segment of a network's output. Frames keep the numbers that
/// they have in the whole clip, and each node computes just those that the segment depends on. So the values
/// are the whole clip's, with padding only at its true ends, and no work is spent on context that the next
/// layer would drop.
class Tape {
 public:
  /// Is shown the frames of each signal as they are ready.
  using Watcher = std::function<void(NodeId, const FrameRun&, FrameRange)>;

  explicit Tape(const Network& network);

  /// Computes `segment` of the output, and returns its frames. With `for_backward`, the run also has a
  /// gradient of zeros, to fill in before calling `backward`.
  FrameRun forward(const GivenSignals& given, FrameRange segment, bool for_backward,
                   const Watcher& watch = {});
  /// Adds to the gradients of the constants that signals read.
  void backward(Gradients& gradients);

  /// After `backward`, for an input that is trained.
  FrameRange range(NodeId id) const { return values_[id].range; }
  const std::byte* gradient(NodeId id) const { return values_[id].run.gradient; }

 private:
  /// Hands out the memory that was given back last, which is the likeliest to be in cache.
  class Memory {
   public:
    std::byte* take(Index bytes);
    /// Makes `block` null. It may be so already.
    void give_back(std::byte*& block, Index bytes);
    void give_back_all();

   private:
    /// By the logarithm of their size.
    std::array<std::vector<Buffer>, 64> all_;
    std::array<std::vector<std::byte*>, 64> free_;
  };

  struct Value {
    /// The frames that this segment needs.
    FrameRange range;
    FrameRun run;
    /// The frames of its first input that it reads, and a copy of them if some are padding.
    FrameRange reads;
    FrameRun padded;
    NodeId last_reader = 0;
    bool is_read_backward = false;

    Index bytes() const { return range.count() * run.frame_bytes; }
    Index padded_bytes() const { return reads.count() * padded.frame_bytes; }
  };

  void find_ranges(FrameRange segment);
  void pad_first_input(NodeId id);
  void compute(NodeId id);
  void differentiate(NodeId id, Gradients& gradients);
  void hand_on(Value& sum, NodeId id, bool is_last);
  std::byte* take_zeros(Index bytes);

  const Network& network_;
  const TrainingGraph& graph_;
  const GivenSignals* given_ = nullptr;
  std::vector<Value> values_;
  Memory memory_;
  Scratch scratch_;
  std::vector<FrameRun> runs_;
  std::vector<LineView> lines_;
  std::vector<Operand> operands_;
};

}  // namespace pl
