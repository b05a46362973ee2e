#include "apps/io/audio_reader.h"

#include "apps/io/packed_reader.h"
#include "config/tensors/audio_file.h"

namespace pl {
namespace {

class AudioReader final : public SignalReader {
 public:
  explicit AudioReader(const std::filesystem::path& path) : file_(path) {
    info_ = {.shape = {file_.channels()}, .rate = file_.rate(), .frames = file_.frames()};
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    const Frames frames = file_.read(dtype, target, most);
    frames_read_ += frames;
    return frames;
  }

  std::optional<double> progress() const override { return fraction_of(frames_read_, info_.frames); }

  std::vector<std::string> warnings() const override {
    if (!file_.is_truncated()) return {};
    return {truncation_warning(frames_read_)};
  }

 private:
  AudioFile file_;
  Frames frames_read_ = 0;
};

}  // namespace

std::unique_ptr<SignalReader> open_audio_reader(const std::filesystem::path& path) {
  return std::make_unique<AudioReader>(path);
}

}  // namespace pl
