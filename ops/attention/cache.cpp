#include <algorithm>
#include <cstring>

#include "ops/attention/attention.h"

namespace pl {
namespace {

class CacheStep final : public Step {
 public:
  explicit CacheStep(const StepContext& context)
      : key_bytes_(context.inputs[0].bytes()), value_bytes_(context.inputs[1].bytes()) {}

  void run(const Call& call) const noexcept override {
    for (Frames i = 0; i < call.count; ++i) {
      std::byte* frame = call.output + i * (key_bytes_ + value_bytes_);
      std::memcpy(frame, call.in<std::byte>(0, call.first + i), key_bytes_);
      std::memcpy(frame + key_bytes_, call.in<std::byte>(1, call.first + i), value_bytes_);
    }
  }

 private:
  Index key_bytes_;
  Index value_bytes_;
};

class Cache final : public Streamable {
 public:
  std::string_view name() const override { return "cache"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return {{inputs[0].size() + inputs[1].size()}, inputs[0].dtype};
  }
  TimeRule time_rule() const override { return {.saves_frames = true}; }

  Tensor evaluate(const Clips& clips) const override {
    const Index keys = element_count(clips.frame_shape(0));
    return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
      std::copy_n(clips.frame<T>(0, clip, t), keys, output);
      std::copy_n(clips.frame<T>(1, clip, t), clips.output.size() - keys, output + keys);
    });
  }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<CacheStep>(context);
  }
};

}  // namespace

OpPtr make_cache() { return std::make_shared<Cache>(); }

}  // namespace pl
