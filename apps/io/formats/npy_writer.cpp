#include "apps/io/formats/npy_writer.h"

#include "config/tensors/npy.h"

namespace pl {
namespace {

class NpyWriter final : public SignalWriter {
 public:
  NpyWriter(OutputFile& file, FrameType type) : file_(file), type_(std::move(type)) {
    file_.allow_seeking();
    file_.write(header());
  }

  void write(const std::byte* frames, Frames count) override {
    file_.write({reinterpret_cast<const char*>(frames), static_cast<std::size_t>(count * type_.bytes())});
    length_ += count;
  }

  void finish() override { file_.write_at(0, header()); }

 private:
  std::string header() const { return format_npy_header(type_.dtype, concatenated({length_}, type_.shape)); }

  OutputFile& file_;
  FrameType type_;
  Frames length_ = 0;
};

}  // namespace

std::unique_ptr<SignalWriter> open_npy_writer(OutputFile& file, const SignalLayout& layout) {
  return std::make_unique<NpyWriter>(file, layout.type);
}

}  // namespace pl
