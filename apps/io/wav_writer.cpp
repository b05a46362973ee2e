#include "apps/io/wav_writer.h"

#include "apps/io/pcm.h"
#include "apps/io/pcm_writer.h"
#include "config/audio/wav.h"

namespace pl {
namespace {

class WavWriter final : public SignalWriter {
 public:
  WavWriter(OutputFile& file, const SignalLayout& layout, ElementType sample, Index rate)
      : file_(file),
        samples_(open_pcm_writer(file, layout, {sample})),
        sample_(sample),
        channels_(layout.type.size()),
        rate_(rate),
        is_pipe_(file.is_pipe()) {
    // Simple readers expect the samples at byte 44, so room for RF64's sizes is kept only where it may be
    // needed.
    constexpr Index kSafeSamples = Index{1} << 28;
    has_room_for_rf64_ =
        !is_pipe_ && layout.expected_frames.value_or(kSafeSamples) >= kSafeSamples / channels_;
    if (!is_pipe_) file.allow_seeking();
    file.write(header(std::nullopt));
  }

  void write(const std::byte* frames, Frames count) override {
    samples_->write(frames, count);
    frames_ += count;
  }

  void finish() override {
    if (is_pipe_) return;
    if (frames_ * frame_bytes() % 2 != 0) file_.write({"\0", 1});
    file_.write_at(0, header(frames_));
  }

  std::vector<std::string> warnings() const override { return samples_->warnings(); }

 private:
  Index frame_bytes() const { return channels_ * sample_.bytes; }

  /// Its length does not depend on `frames`.
  std::string header(std::optional<Frames> frames) const {
    constexpr Index kDs64Bytes = 28;
    // Every encoding but integers has an 18-byte `fmt` chunk, and in a file a `fact` chunk.
    const bool is_float = !sample_.is_integer(), has_fact = is_float && !is_pipe_;
    const Index data_bytes = frames.value_or(0) * frame_bytes();
    const Index riff_bytes = 36 + (is_float ? 2 : 0) + (has_fact ? 12 : 0) +
                             (has_room_for_rf64_ ? 8 + kDs64Bytes : 0) + round_up(data_bytes, 2);
    const bool fits = frames && riff_bytes < kUnknownWavSize;
    const bool is_rf64 = frames && !fits && has_room_for_rf64_;

    std::string bytes = is_rf64 ? "RF64" : "RIFF";
    const auto put = [&](Index value, Index size) {
      bytes.append(size, '\0');
      store_integer(&bytes[bytes.size() - size], value, size, std::endian::little);
    };
    const auto put_size = [&](Index value) { put(fits ? value : kUnknownWavSize, 4); };
    put_size(riff_bytes);
    bytes += "WAVE";
    if (has_room_for_rf64_) {
      bytes += is_rf64 ? "ds64" : "JUNK";
      put(kDs64Bytes, 4);
      for (const Index size : {riff_bytes, data_bytes, frames.value_or(0)}) put(is_rf64 ? size : 0, 8);
      put(0, 4);  // the length of a table of other sizes
    }
    bytes += "fmt ";
    put(is_float ? 18 : 16, 4);
    put(is_float ? WavEncoding::kFloat : WavEncoding::kInteger, 2);
    put(channels_, 2);
    put(rate_, 4);
    put(rate_ * frame_bytes(), 4);
    put(frame_bytes(), 2);
    put(8 * sample_.bytes, 2);
    if (is_float) put(0, 2);  // the size of an extension
    if (has_fact) {
      bytes += "fact";
      put(4, 4);
      put_size(frames.value_or(0));
    }
    bytes += "data";
    put_size(data_bytes);
    return bytes;
  }

  OutputFile& file_;
  std::unique_ptr<SignalWriter> samples_;
  ElementType sample_;
  Index channels_;
  Index rate_;
  bool is_pipe_;
  bool has_room_for_rf64_ = false;
  Frames frames_ = 0;
};

}  // namespace

std::unique_ptr<SignalWriter> open_wav_writer(OutputFile& file, const SignalLayout& layout,
                                              ElementType sample, Index rate) {
  return std::make_unique<WavWriter>(file, layout, sample, rate);
}

}  // namespace pl
