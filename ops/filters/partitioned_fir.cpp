// The taps are shared among levels with ever larger blocks. A level with blocks of B frames takes the taps
// from B up to the next level's block size, in partitions of B. Since its first tap is B frames late, it can
// compute a whole block of output from input that has already arrived.
//
// Blocks begin at multiples of B, whatever the chunks are, so the bits repeat. Only the first partition
// needs the newest block; the products of the others are spread over the block before, so that no pulse
// costs much more than the rest.

#include "ops/filters/partitioned_fir.h"

#include <algorithm>
#include <cmath>

#include "ops/kernels/real_fft.h"

namespace pl {
namespace {

Index count_partitions(Frames taps, std::span<const Frames> blocks, std::size_t level) {
  const Frames end = level + 1 < blocks.size() ? blocks[level + 1] : taps;
  return ceil_div(end, blocks[level]) - 1;
}

template <class T>
class Level {
 public:
  Level(const Tensor& taps, Frames block, Index partitions)
      : fft_(2 * block),
        block_(block),
        partitions_(partitions),
        filters_(taps.shape()[1] * partitions * fft_.spectrum_size() * Index{sizeof(T)}) {
    const Index columns = taps.shape()[1];
    std::vector<T> work(fft_.work_size());
    for (Index i = 0; i < columns * partitions; ++i) {
      const Frames first = (i % partitions + 1) * block;
      std::vector<T> padded(fft_.size());
      for (Frames k = first; k < std::min(first + block, taps.shape()[0]); ++k) {
        padded[k - first] = static_cast<T>(taps.at(k * columns + i / partitions) / fft_.size());
      }
      fft_.forward(padded.data(), spectrum(filters_.data<T>(), i), work.data());
    }
  }

  /// One channel's state.
  struct Memory {
    T* input;    ///< The last block and the one that is arriving.
    T* output;   ///< Two blocks, of which the second is this level's share of the output.
    T* sum;      ///< The spectrum of the next block of output, so far.
    T* spectra;  ///< A ring with the input's spectrum for each partition.
  };
  Memory memory(T* state) const {
    return {state, state + 2 * block_, state + 4 * block_, spectrum(state + 4 * block_, 1)};
  }
  Index state_size() const { return 4 * block_ + (partitions_ + 1) * fft_.spectrum_size(); }
  Frames block() const { return block_; }
  Index work_size() const { return fft_.work_size(); }

  /// Takes in frames [t, t + count) of a channel, all in one block, and adds its share to their output.
  void exchange(const Memory& memory, Frames t, Frames count, const T* input, T* output, Index stride) const {
    const Frames at = block_ + (t & (block_ - 1));
    for (Frames i = 0; i < count; ++i) {
      memory.input[at + i] = input[i * stride];
      output[i * stride] += memory.output[at + i];
    }
  }

  /// Does the work that falls due over the `step` frames up to frame `end`.
  void advance(const Memory& memory, Index column, Frames end, Frames step, T* work) const {
    const Frames arriving = (end - 1) / block_;
    const Frames filled = end - arriving * block_;
    // The ring fills backwards, so that both it and the filters are read forwards.
    const Index slot = partitions_ - 1 - arriving % partitions_;
    const auto add_partition = [&](Index p) {
      fft_.multiply_add(spectrum(memory.spectra, slot + p - (slot + p < partitions_ ? 0 : partitions_)),
                        spectrum(filters_.data<T>(), column * partitions_ + p), memory.sum);
    };
    // The block's last step has the transforms to do, so it gets none of these unless it is the only one.
    const Frames spread = std::max(block_ - step, step);
    const auto done_by = [&](Frames frames) {
      return 1 + (partitions_ - 1) * std::min(frames, spread) / spread;
    };
    for (Index p = done_by(filled - step), last = done_by(filled); p < last; ++p) add_partition(p);
    if (filled < block_) return;

    fft_.forward(memory.input, spectrum(memory.spectra, slot), work);
    std::copy_n(memory.input + block_, block_, memory.input);
    add_partition(0);
    fft_.inverse(memory.sum, memory.output, work);
    std::fill_n(memory.sum, fft_.spectrum_size(), T{0});
  }

 private:
  T* spectrum(T* first, Index i) const { return first + i * fft_.spectrum_size(); }

  RealFft<T> fft_;
  Frames block_;
  Index partitions_;
  /// The spectra of the taps: [column, partition].
  Buffer filters_;
};

template <class T>
class PartitionedFirStep final : public Step {
 public:
  PartitionedFirStep(const Tensor& taps, std::span<const Frames> blocks, Index channels)
      : step_(blocks.front()), channels_(channels), columns_(taps.shape()[1]) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      levels_.emplace_back(taps, blocks[i], count_partitions(taps.shape()[0], blocks, i));
    }
  }

  void run(const Call& call) const noexcept override {
    std::fill_n(call.out<T>(), call.count * channels_, T{0});
    T* state = reinterpret_cast<T*>(call.state);
    for (Index channel = 0; channel < channels_; ++channel) {
      for (const Level<T>& level : levels_) {
        run_level(call, level, level.memory(state), channel);
        state += level.state_size();
      }
    }
  }

  Index state_bytes() const override {
    Index size = 0;
    for (const Level<T>& level : levels_) size += level.state_size();
    return checked_product(size, channels_ * Index{sizeof(T)});
  }
  /// The oldest spectrum covers whole blocks, and the one before them.
  Frames replay_margin() const override { return 2 * levels_.back().block(); }
  Index work_bytes(Index /*streams*/) const override { return levels_.back().work_size() * Index{sizeof(T)}; }

 private:
  void run_level(const Call& call, const Level<T>& level, const typename Level<T>::Memory& memory,
                 Index channel) const {
    const T* input = call.in<T>(0, call.first);
    for (Frames t = call.first, end = call.first + call.count; t < end;) {
      const Frames boundary = (t | (step_ - 1)) + 1;
      const Frames count = std::min(boundary, end) - t;
      const Index at = (t - call.first) * channels_ + channel;
      level.exchange(memory, t, count, input + at, call.out<T>() + at, channels_);
      t += count;
      if (t == boundary) level.advance(memory, channel % columns_, t, step_, reinterpret_cast<T*>(call.work));
    }
  }

  /// The smallest block.
  Frames step_;
  Index channels_;
  Index columns_;
  std::vector<Level<T>> levels_;
};

}  // namespace

std::unique_ptr<Step> make_partitioned_fir_step(const Tensor& taps, std::span<const Frames> blocks,
                                                const FrameType& frame) {
  return make_typed_step<PartitionedFirStep>(frame.dtype, taps, blocks, frame.size());
}

double partitioned_fir_macs(Frames taps, std::span<const Frames> blocks) {
  double macs = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    macs += 4 * (static_cast<double>(count_partitions(taps, blocks, i)) + std::log2(2 * blocks[i]));
  }
  return macs;
}

}  // namespace pl
