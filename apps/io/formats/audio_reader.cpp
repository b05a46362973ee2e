#include "apps/io/formats/audio_reader.h"

#include "engine/error.h"

namespace pl {
namespace {

class AudioReader final : public SignalReader {
 public:
  explicit AudioReader(InputFile file) : file_(std::move(file)), decoder_(open_audio(file_)) {
    const AudioInfo& audio = decoder_->info();
    info_ = {.shape = {audio.channels}, .rate = audio.rate, .frames = audio.frames};
  }

  AudioReader(InputFile file, SampleType sample, const Shape& shape)
      : file_(std::move(file)),
        decoder_(std::make_unique<PcmDecoder>(file_, sample, AudioInfo{.channels = element_count(shape)})) {
    if (element_count(shape) == 0) throw Error("its frames hold no values", "give the input a channel");
    info_.shape = shape;
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    return decoder_->read(dtype, target, most);
  }
  std::optional<double> progress() const override { return decoder_->progress(); }

  std::vector<std::string> warnings() const override {
    const std::optional<AudioDamage>& damage = decoder_->damage();
    if (!damage || file_.was_interrupted()) return {};
    return {damage->cause + "; " + damage->remedy};
  }

 private:
  InputFile file_;
  std::unique_ptr<AudioDecoder> decoder_;
};

}  // namespace

std::unique_ptr<SignalReader> open_audio_reader(InputFile file) {
  return std::make_unique<AudioReader>(std::move(file));
}

std::unique_ptr<SignalReader> open_pcm_reader(InputFile file, SampleType sample, const Shape& shape) {
  return std::make_unique<AudioReader>(std::move(file), sample, shape);
}

}  // namespace pl
