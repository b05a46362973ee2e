#include "pulse/run/paced_stream.h"

#include <fmt/format.h>

#include <numeric>

#include "engine/error.h"
#include "pulse/plan/program.h"
#include "pulse/time/rehearsal.h"

namespace pl {
namespace {

/// Each output's delay, for blocks that end at multiples of `block`.
std::vector<Frames> delays_for(const Plan& plan, Frames block) {
  if (block < 1 || block > INT32_MAX)
    throw Error(fmt::format("the block is {} frames", block),
                "give the host's block size, or 1 if that varies");
  const Program& program = *plan.program;
  const Ratio ticks = program.clocks.front().rate.inverse() * Ratio::of(block, 1);
  const bool ends_on_a_tick = ticks.down == 1;
  std::vector<Frames> delays;
  if (block == plan.pulse && ends_on_a_tick) {
    for (const Port& port : plan.outputs) delays.push_back(port.delay.value_or(0));
    return delays;
  }
  const Rehearsal rehearsal = rehearse(program.clocks, ends_on_a_tick ? ticks.up : 1);
  for (const Program::Output& output : program.outputs) {
    const int clock = output.operand.clock;
    const Frames part_of_a_tick = ends_on_a_tick ? 0 : program.clocks[clock].rate.ceil_of(1);
    delays.push_back(rehearsal.clocks[clock].delay.value_or(0) + part_of_a_tick);
  }
  return delays;
}

/// For each clock, a bound on how far leading padding can put its frames ahead of its rate.
std::vector<Frames> leads_of(std::span<const Clock> clocks) {
  std::vector<Frames> leads;
  for (const Clock& clock : clocks) {
    Frames lead = 0;
    if (clock.kind == Clock::Kind::Window) lead = clock.window.ready(leads[clock.source]);
    if (clock.kind == Clock::Kind::Join) lead = std::min(leads[clock.source], leads[clock.other]);
    leads.push_back(lead + 1);
  }
  return leads;
}

// The two ways in which a host lays out one port's frames of `size` elements. Each copies `frames` frames
// between a queue and the host's buffers, from frame `first` of those on.

struct Interleaved {
  static Index buffers(Index /*size*/) { return 1; }

  template <class T>
  static void read(const float* const* host, Index size, Frames first, Frames frames, T* queue) {
    std::copy_n(host[0] + first * size, frames * size, queue);
  }
  template <class T>
  static void write(const T* queue, float* const* host, Index size, Frames first, Frames frames) {
    std::copy_n(queue, frames * size, host[0] + first * size);
  }
  static void silence(float* const* host, Index size, Frames first, Frames frames) {
    std::fill_n(host[0] + first * size, frames * size, 0.0F);
  }
};

struct Planar {
  static Index buffers(Index size) { return size; }

  template <class T>
  static void read(const float* const* host, Index size, Frames first, Frames frames, T* queue) {
    for (Index i = 0; i < size; ++i) {
      for (Frames t = 0; t < frames; ++t) queue[t * size + i] = host[i][first + t];
    }
  }
  template <class T>
  static void write(const T* queue, float* const* host, Index size, Frames first, Frames frames) {
    for (Index i = 0; i < size; ++i) {
      for (Frames t = 0; t < frames; ++t) host[i][first + t] = static_cast<float>(queue[t * size + i]);
    }
  }
  static void silence(float* const* host, Index size, Frames first, Frames frames) {
    for (Index i = 0; i < size; ++i) std::fill_n(host[i] + first, frames, 0.0F);
  }
};

}  // namespace

PacedStream::PacedStream(const std::shared_ptr<const Plan>& plan, Frames block)
    : stream_(plan), block_(block), tail_(plan->outputs.size()) {
  for (const Frames delay : delays_for(*plan, block)) outputs_.push_back({.planned_delay = delay});
  reset();
  reserve_queues();
}

/// A queue holds what the delay and the lead add up to, and as much again that has been popped.
void PacedStream::reserve_queues() {
  const Program& program = *plan().program;
  const std::vector<Frames> leads = leads_of(program.clocks);
  for (Index i = 0; i < std::ssize(outputs_); ++i) {
    const Port& port = plan().outputs[i];
    const Frames longest_delay =
        std::max(outputs_[i].delay, port.ratio.ceil_of(port.lookahead.value_or(0) + 1));
    const Frames most = longest_delay + leads[program.outputs[i].operand.clock] + port.most_frames;
    stream_.output(i).reserve(2 * most + port.most_frames);
  }
  for (Index i = 0; i < std::ssize(plan().inputs); ++i) {
    FrameQueue& queue = stream_.input(i);
    queue.reserve(queue.size() + 4 * plan().inputs[i].most_frames);
  }
}

Frames PacedStream::share(Index output, Frames frames) const noexcept {
  const Ratio ratio = plan().outputs[output].ratio;
  return ratio.floor_of(position_ + frames) - ratio.floor_of(position_);
}

template <class Buffers>
void PacedStream::process_as(const float* const* inputs, float* const* outputs, Frames frames) noexcept {
  const Plan& plan = stream_.plan();
  const DType dtype = plan.inputs.front().type.dtype;
  for (Output& output : outputs_) output.written = 0;

  for (Frames done = 0; done < frames;) {
    const Frames end = std::min(frames, done + plan.pulse);
    const float* const* sources = inputs;
    for (Index i = 0; i < std::ssize(plan.inputs) && !stream_.has_ended(i); ++i) {
      FrameQueue& queue = stream_.input(i);
      const Index size = queue.frame_bytes() / size_of(dtype);
      const Ratio ratio = plan.inputs[i].ratio;
      const Frames first = ratio.ceil_of(position_ + done) - ratio.ceil_of(position_);
      const Frames count = ratio.ceil_of(position_ + end) - ratio.ceil_of(position_ + done);
      with_type(dtype, [&]<class T>(T) {
        Buffers::read(sources, size, first, count, reinterpret_cast<T*>(queue.back()));
      });
      queue.push(count);
      sources += Buffers::buffers(size);
    }
    stream_.advance();
    done = end;

    float* const* targets = outputs;
    for (Index i = 0; i < std::ssize(outputs_); ++i) {
      FrameQueue& queue = stream_.output(i);
      Output& output = outputs_[i];
      const Index size = queue.frame_bytes() / size_of(dtype);
      const Frames wanted = share(i, done) - output.written;
      const Frames silent = std::min(wanted, output.silence);
      const Frames real = std::min(wanted - silent, queue.size());
      // Only at the end of the block is it too late for a frame to come.
      const Frames missing = done == frames ? wanted - silent - real : 0;
      Buffers::silence(targets, size, output.written, silent);
      with_type(dtype, [&]<class T>(T) {
        Buffers::write(reinterpret_cast<const T*>(queue.front()), targets, size, output.written + silent,
                       real);
      });
      Buffers::silence(targets, size, output.written + silent + real, missing);
      queue.pop(real);
      output.silence -= silent;
      output.delay += missing;
      output.written += silent + real;
      targets += Buffers::buffers(size);
    }
  }
  position_ += frames;
}

void PacedStream::process(const float* const* inputs, float* const* outputs, Frames frames) noexcept {
  process_as<Interleaved>(inputs, outputs, frames);
}

void PacedStream::process_planar(const float* const* inputs, float* const* outputs, Frames frames) noexcept {
  process_as<Planar>(inputs, outputs, frames);
}

StreamStatus PacedStream::flush(std::span<OutputChunk> outputs) noexcept {
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    const Index frame_bytes = stream_.output(i).frame_bytes();
    auto* data = static_cast<std::byte*>(outputs[i].data);
    const Frames silent = outputs[i].produced = std::min(outputs_[i].silence, outputs[i].capacity);
    std::fill_n(data, silent * frame_bytes, std::byte{});
    outputs_[i].silence -= silent;
    tail_[i] = {data + silent * frame_bytes, outputs[i].capacity - silent};
  }
  StreamStatus status = stream_.flush(tail_);
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    outputs[i].produced += tail_[i].produced;
    if (outputs_[i].silence > 0) status = StreamStatus::Open;
  }
  return status;
}

void PacedStream::reset() noexcept {
  stream_.reset();
  position_ = 0;
  for (Output& output : outputs_) output.delay = output.silence = output.planned_delay;
}

void PacedStream::restore(const SavedState& saved) {
  stream_.restore(saved);
  resume();
}

void PacedStream::resume() {
  position_ = stream_.received(0);
  // Blocks now end where they would not have from the start.
  const std::vector<Frames> delays = delays_for(plan(), std::gcd(block_, position_));
  for (Index i = 0; i < std::ssize(outputs_); ++i) {
    const Frames behind = plan().outputs[i].ratio.floor_of(position_) - stream_.delivered(i);
    outputs_[i].delay = std::max(delays[i], behind);
    outputs_[i].silence = outputs_[i].delay - behind;
  }
  reserve_queues();
}

}  // namespace pl
