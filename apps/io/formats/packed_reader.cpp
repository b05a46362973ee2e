#include "apps/io/formats/packed_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/error.h"

namespace pl {
namespace {

class PackedReader final : public SignalReader {
 public:
  PackedReader(InputFile file, SignalInfo info, ElementType element)
      : file_(std::move(file)), element_(element), frame_size_(element_count(info.shape)) {
    info_ = std::move(info);
    if (frame_size_ == 0) throw Error("its frames hold no values", "save at least one channel");
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    most = std::min(most, length() - frames_read_);
    if (most == 0) return 0;
    const Index frame_bytes = frame_size_ * element_.bytes;
    const std::string_view bytes = file_.peek((file_.size() ? most : 1) * frame_bytes);
    const Frames frames = std::min(most, std::ssize(bytes) / frame_bytes);
    if (frames == 0 && !file_.was_interrupted()) {
      throw Error(fmt::format("the data is truncated after {} of its {} frames", frames_read_, length()),
                  "check the program that wrote it");
    }
    decode_elements(element_, bytes.data(), frames * frame_size_, dtype, target);
    file_.skip(frames * frame_bytes);
    frames_read_ += frames;
    return frames;
  }

  std::optional<double> progress() const override { return fraction_of(frames_read_, info_.frames); }

 private:
  Frames length() const { return info_.frames.value_or(0); }

  InputFile file_;
  ElementType element_;
  Index frame_size_;
  Frames frames_read_ = 0;
};

}  // namespace

std::unique_ptr<SignalReader> open_packed_reader(InputFile file, SignalInfo info, ElementType element) {
  return std::make_unique<PackedReader>(std::move(file), std::move(info), element);
}

}  // namespace pl
