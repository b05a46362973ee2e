#include "apps/io/formats/wav_writer.h"

#include "apps/io/formats/pcm_writer.h"
#include "config/audio/wav_header.h"

namespace pl {
namespace {

class WavWriter final : public SignalWriter {
 public:
  WavWriter(OutputFile& file, const SignalLayout& layout, ElementType sample, Index rate)
      : file_(file),
        samples_(open_pcm_writer(file, layout, {sample})),
        wav_{sample, layout.type.size(), rate, file.is_pipe()} {
    // Simple readers expect the samples at byte 44, so room for RF64's sizes is kept only where it may be
    // needed.
    constexpr Index kSafeSamples = Index{1} << 28;
    wav_.has_room_for_rf64 =
        !wav_.is_pipe && layout.expected_frames.value_or(kSafeSamples) >= kSafeSamples / wav_.channels;
    if (!wav_.is_pipe) file.allow_seeking();
    file.write(format_wav_header(wav_, std::nullopt));
  }

  void write(const std::byte* frames, Frames count) override {
    samples_->write(frames, count);
    frames_ += count;
  }

  void finish() override {
    if (wav_.is_pipe) return;
    if (frames_ * wav_.frame_bytes() % 2 != 0) file_.write({"\0", 1});
    file_.write_at(0, format_wav_header(wav_, frames_));
  }

  std::vector<std::string> warnings() const override { return samples_->warnings(); }

 private:
  OutputFile& file_;
  std::unique_ptr<SignalWriter> samples_;
  WavLayout wav_;
  Frames frames_ = 0;
};

}  // namespace

std::unique_ptr<SignalWriter> open_wav_writer(OutputFile& file, const SignalLayout& layout,
                                              ElementType sample, Index rate) {
  return std::make_unique<WavWriter>(file, layout, sample, rate);
}

}  // namespace pl
