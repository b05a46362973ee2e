#include "apps/io/packed_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/io/pcm.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

class PackedReader final : public SignalReader {
 public:
  PackedReader(InputFile file, SignalInfo info, ElementType element, Packing packing)
      : file_(std::move(file)), element_(element), packing_(packing), frame_size_(element_count(info.shape)) {
    info_ = std::move(info);
    if (frame_size_ == 0) throw Error("its frames hold no values", "save at least one channel");
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    if (info_.frames) most = std::min(most, *info_.frames - frames_read_);
    if (most == 0) return 0;
    const Index frame_bytes = frame_size_ * element_.bytes;
    const std::string_view bytes = file_.peek((file_.size() ? most : 1) * frame_bytes);
    const Frames frames = std::min(most, std::ssize(bytes) / frame_bytes);
    if (frames == 0) note_end(std::ssize(bytes));

    const auto decode = packing_ == Packing::Audio ? decode_pcm : decode_elements;
    decode(element_, bytes.data(), frames * frame_size_, dtype, target);
    file_.skip(frames * frame_bytes);
    frames_read_ += frames;
    return frames;
  }

  std::optional<double> progress() const override {
    return info_.frames ? fraction_of(frames_read_, info_.frames)
                        : fraction_of(file_.position(), file_.size());
  }

  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  void note_end(Index spare_bytes) {
    if (info_.frames && packing_ == Packing::Array) {
      throw Error(fmt::format("the data is truncated after {} of its {} frames", frames_read_, *info_.frames),
                  "check the program that wrote it");
    }
    if (info_.frames) {
      warnings_ = {truncation_warning(frames_read_)};
    } else if (spare_bytes > 0) {
      warnings_ = {fmt::format("it ends {} into a frame, which was left out; check its format and channels",
                               count_of(spare_bytes, "byte"))};
    }
  }

  InputFile file_;
  ElementType element_;
  Packing packing_;
  Index frame_size_;
  Frames frames_read_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<SignalReader> open_packed_reader(InputFile file, SignalInfo info, ElementType element,
                                                 Packing packing) {
  return std::make_unique<PackedReader>(std::move(file), std::move(info), element, packing);
}

std::string truncation_warning(Frames frames_read) {
  return fmt::format("the file is truncated, so only its first {} could be read; copy it again for the rest",
                     count_of(frames_read, "frame"));
}

}  // namespace pl
