#include "apps/io/pcm_writer.h"

#include "apps/io/pcm.h"

namespace pl {
namespace {

class PcmWriter final : public SignalWriter {
 public:
  PcmWriter(OutputFile& file, FrameType type, ElementType sample)
      : file_(file), type_(std::move(type)), sample_(sample), quantise_(8 * sample.bytes) {}

  void write(const std::byte* frames, Frames count) override {
    bytes_.clear();
    for_each_value(type_, frames, count, [&](double value) {
      append_integer(bytes_, bits_of(value), sample_.bytes, sample_.order);
    });
    file_.write(bytes_);
  }

  std::vector<std::string> warnings() const override { return quantise_.warnings(); }

 private:
  std::uint64_t bits_of(double value) {
    if (sample_.kind == ElementType::Kind::Signed) return quantise_(value);
    if (sample_.kind == ElementType::Kind::Unsigned)
      return quantise_(value) + (Index{1} << (8 * sample_.bytes - 1));
    if (sample_.bytes == 4) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    return std::bit_cast<std::uint64_t>(value);
  }

  OutputFile& file_;
  FrameType type_;
  ElementType sample_;
  Quantiser quantise_;
  std::string bytes_;
};

}  // namespace

std::unique_ptr<SignalWriter> open_pcm_writer(OutputFile& file, const SignalLayout& layout,
                                              ElementType sample) {
  return std::make_unique<PcmWriter>(file, layout.type, sample);
}

}  // namespace pl
