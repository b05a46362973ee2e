#include "apps/io/formats/pcm_writer.h"

#include "apps/io/formats/pcm.h"

namespace pl {
namespace {

class PcmWriter final : public SignalWriter {
 public:
  PcmWriter(OutputFile& file, FrameType type, SampleType sample)
      : file_(file),
        type_(std::move(type)),
        sample_(sample.element),
        companding_(sample.companding),
        quantise_(is_companded() ? 16 : 8 * sample_.bytes) {}

  void write(const std::byte* frames, Frames count) override {
    if (sample_ == ElementType::of(type_.dtype))
      return file_.write(
          {reinterpret_cast<const char*>(frames), static_cast<std::size_t>(count * type_.bytes())});
    bytes_.resize(count * type_.size() * sample_.bytes);
    char* next = bytes_.data();
    for_each_value(type_, frames, count, [&](double value) {
      store_integer(next, bits_of(value), sample_.bytes, sample_.order);
      next += sample_.bytes;
    });
    file_.write(bytes_);
  }

  std::vector<std::string> warnings() const override { return quantise_.warnings(); }

 private:
  bool is_companded() const { return companding_ != SampleType::Companding::None; }

  std::uint64_t bits_of(double value) {
    if (is_companded()) return compand(companding_, quantise_(value));
    if (sample_.kind == ElementType::Kind::Signed) return quantise_(value);
    if (sample_.kind == ElementType::Kind::Unsigned)
      return quantise_(value) + (Index{1} << (8 * sample_.bytes - 1));
    if (sample_.bytes == 4) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    return std::bit_cast<std::uint64_t>(value);
  }

  OutputFile& file_;
  FrameType type_;
  ElementType sample_;
  SampleType::Companding companding_;
  Quantiser quantise_;
  std::string bytes_;
};

}  // namespace

std::unique_ptr<SignalWriter> open_pcm_writer(OutputFile& file, const SignalLayout& layout,
                                              SampleType sample) {
  return std::make_unique<PcmWriter>(file, layout.type, sample);
}

}  // namespace pl
