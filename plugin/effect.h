#pragma once

#include "api/sound_graph.h"
#include "plugin/bundle.h"
#include "pulse/run/paced_stream.h"

namespace pl::plugin {

/// A bundle is tried at this host rate when it is made.
constexpr double kUsualRate = 48000;

/// A plan with one output, which has the channels of all the graph's. Throws an Error if that has no fixed
/// latency.
std::shared_ptr<const Plan> plan_effect(const SoundGraph& sound, double host_rate);
/// The same for a bundle's pipeline, with a check that it has the ports that the host was told of.
std::shared_ptr<const Plan> plan_bundle(const Bundle& bundle, double host_rate);

PortCounts count_ports(const Plan& plan, Index copies);

/// One instance of a plug-in. All but the constructor is real-time safe.
class Effect {
 public:
  /// Each copy of the plan has audio ports of its own, and they share the controls.
  Effect(const std::shared_ptr<const Plan>& plan, Index copies);

  /// Buffers may be shared between ports. Without one, an input is silent and a control keeps its value.
  void connect(std::size_t port, float* buffer) noexcept;
  /// Back to the start of a signal.
  void reset() noexcept;
  /// Takes a block of any size. One of no frames only reports the latency.
  void run(Frames frames) noexcept;
  /// The frames by which the output is late.
  Frames latency() const noexcept { return streams_.front().delay(0); }

 private:
  void follow_controls(StreamState& state) noexcept;
  void run_slice(Frames first, Frames frames) noexcept;

  std::vector<PacedStream> streams_;
  PortCounts counts_;
  /// The frames over which a control goes to a new value.
  Frames glide_;
  bool has_begun_ = false;
  /// The host's buffers, by port.
  std::vector<float*> ports_;

  /// A block is taken in slices of whole pulses. The inputs of a slice are copied first, since one copy of
  /// the plan may write into the buffer that the next one reads.
  Frames slice_;
  std::vector<float> input_runs_;
  /// Where an output with no buffer goes.
  std::vector<float> discarded_;
  std::vector<const float*> inputs_;
  std::vector<float*> outputs_;
};

}  // namespace pl::plugin
