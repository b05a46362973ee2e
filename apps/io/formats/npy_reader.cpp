#include "apps/io/formats/npy_reader.h"

#include <algorithm>
#include <cstring>

#include "apps/io/formats/packed_reader.h"
#include "config/tensors/npy.h"
#include "engine/error.h"

namespace pl {
namespace {

/// In Fortran order the file holds the whole signal of one element of the frame, and then of the next.
class FortranReader final : public SignalReader {
 public:
  FortranReader(InputFile file, SignalInfo info, const NpyHeader& header)
      : file_(std::move(file)), element_(header.element), length_(header.shape.front()) {
    info_ = std::move(info);
    Index stride = length_;
    for (const Index size : info_.shape) strides_.push_back(std::exchange(stride, stride * size));
  }

  Frames read(DType dtype, std::byte* target, Frames most) override {
    const Frames frames = std::min(most, length_ - frames_read_);
    if (frames == 0) return 0;
    const Index frame_size = element_count(info_.shape);
    const Index bytes = element_.bytes;
    run_.resize(frames * bytes);
    rows_.resize(frames * frame_size * bytes);
    Index column = 0;
    for_each_offset(info_.shape, strides_, [&](Index start) {
      file_.read_at(file_.position() + (start + frames_read_) * bytes, run_.data(), frames * bytes);
      for (Frames t = 0; t < frames; ++t) {
        std::memcpy(&rows_[(t * frame_size + column) * bytes], &run_[t * bytes], bytes);
      }
      ++column;
    });
    decode_elements(element_, rows_.data(), frames * frame_size, dtype, target);
    frames_read_ += frames;
    return frames;
  }

  std::optional<double> progress() const override { return fraction_of(frames_read_, length_); }

 private:
  InputFile file_;
  ElementType element_;
  Frames length_;
  Shape strides_;
  Frames frames_read_ = 0;
  std::string run_;
  std::string rows_;
};

}  // namespace

std::unique_ptr<SignalReader> open_npy_reader(InputFile file) {
  const Index header_bytes = npy_header_bytes(file.peek(kNpyPrefixBytes));
  const NpyHeader header = parse_npy_header(file.peek(header_bytes));
  file.skip(header_bytes);
  if (header.shape.empty()) throw Error("the array is a single number", "save an array with time first");
  if (const auto size = file.size()) check_stored_size(header.element, header.shape, *size - header_bytes);

  SignalInfo info{.shape = Shape(header.shape.begin() + 1, header.shape.end()),
                  .frames = header.shape.front()};
  if (!header.fortran_order || without_unit_axes(header.shape).size() <= 1) {
    return open_packed_reader(std::move(file), std::move(info), header.element);
  }
  if (!file.size()) {
    throw Error("an array in Fortran order cannot be streamed from a pipe",
                "name the file, or save numpy.ascontiguousarray of it");
  }
  return std::make_unique<FortranReader>(std::move(file), std::move(info), header);
}

}  // namespace pl
