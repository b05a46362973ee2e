#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/coded_tensor.h"
#include "engine/half.h"
#include "ops/kernels/products/narrow.h"

namespace pl {
namespace {

/// With fewer rows, a block's scale and offset would outweigh its codes.
constexpr Index kLeastBlock = 16;
/// With more, a sum of products of 8 bits could overflow 32.
constexpr Index kDeepestIntegerSum = 1 << 16;

/// Lays out a matrix in one form, a panel at a time.
class NarrowPacker {
 public:
  NarrowPacker(PackedWeights<float>& packed, const Tensor& weights)
      : packed_(packed), matrix_(weights), format_(matrix_.format()), block_(matrix_.block()) {}

  /// Nothing if the weights are to be float32.
  std::optional<NarrowForm> choose(Quantize quantize) {
    const bool by_column = block_ == packed_.depth;
    const bool is_byte = bits_of(format_) == 8;
    const bool is_centred = is_byte && by_column && has_middle_zero_points();
    if (bits_of(format_) == 4 && block_ >= kLeastBlock) return NarrowForm::Int4Blocks;
    if (quantize == Quantize::Int8) {
      rounds_ = !is_centred;
      return packed_.depth <= kDeepestIntegerSum ? NarrowForm::Int8Dots : NarrowForm::Int8;
    }
    if (is_centred) return NarrowForm::Int8;
    if (is_byte && block_ >= kLeastBlock) return NarrowForm::Int8Blocks;
    if (format_ == Format::Float16 && by_column) return NarrowForm::Float16;
    if (format_ == Format::BFloat16 && by_column) return NarrowForm::BFloat16;
    rounds_ = true;
    return quantize == Quantize::Float16 ? std::optional(NarrowForm::Float16) : std::nullopt;
  }

  void pack(NarrowForm form, const Tensor& bias) {
    form_ = form;
    form == NarrowForm::Int8Dots ? choose_integer_kernel(packed_) : choose_widening_kernel(packed_, form);
    const Index last = (packed_.columns - 1) / packed_.row_width * packed_.row_width;
    allocate(last + panel_width(packed_, last));
    const Buffer panel(packed_.depth * packed_.row_width * Index{sizeof(float)});
    for (Index first = 0; first < packed_.columns; first += packed_.row_width) {
      const Panel part{first, std::min(packed_.row_width, packed_.columns - first),
                       panel_width(packed_, first), panel.data<float>()};
      std::fill_n(part.codes, packed_.depth * part.width, 0);
      rounds_ ? round_to_codes(part) : copy_codes(part);
      write_codes(part);
    }
    for (Index column = 0; column < packed_.columns; ++column)
      packed_.bias.data<float>()[column] = static_cast<float>(bias.at(column));
    packed_.batches = true;
  }

 private:
  struct Panel {
    Index first;
    Index columns;
    Index width;
    /// [depth, width], as floats.
    float* codes;
  };

  bool has_blocks() const { return form_ == NarrowForm::Int8Blocks || form_ == NarrowForm::Int4Blocks; }

  /// What is taken off the file's codes: the kernels read bytes as signed, and half bytes as unsigned.
  float code_shift() const { return format_ == Format::UInt8 ? 128 : format_ == Format::Int4 ? -8 : 0; }

  bool has_middle_zero_points() const {
    for (Index column = 0; column < packed_.columns; ++column) {
      if (matrix_.zero_point(0, column) != code_shift()) return false;
    }
    return true;
  }

  void allocate(Index columns) {
    const Index rows = form_ == NarrowForm::Int8Dots ? round_up(packed_.depth, 4) : packed_.depth;
    const Index bits = form_ == NarrowForm::Int4Blocks ? 4 : form_ < NarrowForm::Int8 ? 16 : 8;
    const Index row_bytes = columns * Index{sizeof(float)};
    packed_.allocate_weights(rows * columns * bits / 8);
    packed_.bias = Buffer(row_bytes);
    packed_.scales = Buffer(row_bytes);
    if (form_ == NarrowForm::Int8Dots) packed_.column_sums = Buffer(row_bytes);
    if (!has_blocks()) return;
    packed_.block = block_;
    const Index block_bytes = 2 * (packed_.depth / block_) * row_bytes;
    packed_.blocks = Buffer(block_bytes);
    packed_.weight_bytes += block_bytes;
  }

  template <class Read>
  void read_in_pieces(const Panel& panel, const Read& read) const {
    for (Index row = 0; row < packed_.depth; row += kRowsReadAtOnce) {
      read({row, std::min(kRowsReadAtOnce, packed_.depth - row), panel.first, panel.columns},
           panel.codes + row * panel.width);
    }
  }

  /// Takes the file's own codes and scales.
  void copy_codes(const Panel& panel) const {
    read_in_pieces(
        panel, [&](const CodedMatrix::Part& part, float* to) { matrix_.read_codes(part, to, panel.width); });
    const float shift = code_shift();
    for (Index i = 0; shift != 0 && i < packed_.depth * panel.width; ++i) panel.codes[i] -= shift;
    for (Index c = 0; c < panel.columns; ++c) {
      const Index column = panel.first + c;
      packed_.scales.data<float>()[column] = has_blocks() ? 1 : static_cast<float>(matrix_.scale(0, column));
      for (Index row = 0; has_blocks() && row < packed_.depth; row += block_) {
        float* block =
            packed_.blocks.data<float>() + 2 * (panel.first * packed_.depth + row * panel.width) / block_;
        const double scale = matrix_.scale(row, column);
        block[c] = static_cast<float>(scale);
        block[panel.width + c] = static_cast<float>((shift - matrix_.zero_point(row, column)) * scale);
      }
    }
  }

  /// Scales each column to the range of the codes. For float16 the scale is a power of two, which loses
  /// nothing, and keeps very large and very small weights in its range.
  void round_to_codes(const Panel& panel) const {
    read_in_pieces(panel,
                   [&](const CodedMatrix::Part& part, float* to) { matrix_.read(part, to, panel.width); });
    float* const scales = packed_.scales.data<float>() + panel.first;
    const auto for_each_weight = [&](const auto& visit) {
      for (float* row = panel.codes; row != panel.codes + packed_.depth * panel.width; row += panel.width) {
        for (Index c = 0; c < panel.columns; ++c) visit(row[c], scales[c]);
      }
    };
    for_each_weight([](float weight, float& peak) {
      if (std::abs(weight) > peak || std::isnan(weight)) peak = std::abs(weight);
    });
    const bool is_float = form_ == NarrowForm::Float16;
    for (float& scale : std::span(scales, panel.columns)) {
      const float peak = std::max(scale, 1e-30F);
      scale = !std::isfinite(peak) ? NAN : is_float ? std::ldexp(1.0F, std::ilogb(peak) - 14) : peak / 127;
    }
    for_each_weight([&](float& weight, float scale) {
      // Adding 1.5 * 2^23 leaves no bits for a fraction, and so rounds to the nearest integer.
      weight = std::isnan(scale) ? 0 : is_float ? weight / scale : weight / scale + 0x1.8p23F - 0x1.8p23F;
    });
  }

  void write_codes(const Panel& panel) const {
    const Index start = panel.first * packed_.depth;
    const std::span codes(panel.codes, packed_.depth * panel.width);
    switch (form_) {
      case NarrowForm::Float16:
        std::transform(codes.begin(), codes.end(), packed_.weights.data<std::uint16_t>() + start,
                       [](float code) { return float_to_half(code); });
        return;
      case NarrowForm::BFloat16:
        std::transform(
            codes.begin(), codes.end(), packed_.weights.data<std::uint16_t>() + start,
            [](float code) { return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(code) >> 16); });
        return;
      case NarrowForm::Int8:
      case NarrowForm::Int8Blocks:
        std::transform(codes.begin(), codes.end(), packed_.weights.data<std::int8_t>() + start,
                       [](float code) { return static_cast<std::int8_t>(code); });
        return;
      case NarrowForm::Int4Blocks: return write_half_bytes(panel);
      case NarrowForm::Int8Dots: return write_fours(panel);
    }
  }

  void write_half_bytes(const Panel& panel) const {
    const Index half = panel.width / 2;
    std::uint8_t* next = packed_.weights.data<std::uint8_t>() + panel.first * packed_.depth / 2;
    for (const float* row = panel.codes; row != panel.codes + packed_.depth * panel.width;
         row += panel.width) {
      for (Index c = 0; c < half; ++c) *next++ = static_cast<std::uint8_t>(row[c] + 16 * row[half + c]);
    }
  }

  void write_fours(const Panel& panel) const {
    std::int8_t* const fours = packed_.weights.data<std::int8_t>() + panel.first * round_up(packed_.depth, 4);
    std::int32_t* const sums = packed_.column_sums.data<std::int32_t>() + panel.first;
    for (Index row = 0; row < packed_.depth; ++row) {
      for (Index c = 0; c < panel.columns; ++c) {
        const auto code = static_cast<std::int32_t>(panel.codes[row * panel.width + c]);
        fours[(row / 4 * panel.width + c) * 4 + row % 4] = static_cast<std::int8_t>(code);
        sums[c] += code;
      }
    }
  }

  PackedWeights<float>& packed_;
  CodedMatrix matrix_;
  Format format_;
  Index block_;
  NarrowForm form_{};
  /// Whether the weights are rounded to new codes, rather than keeping the file's.
  bool rounds_ = false;
};

}  // namespace

bool may_pack_narrow(const Tensor& weights, Index columns, Quantize quantize) {
  constexpr Index kLeastSide = 32;
  return columns >= kLeastSide && weights.size() >= kLeastSide * columns &&
         (is_narrow(weights) || quantize != Quantize::None);
}

bool pack_narrow(PackedWeights<float>& packed, const Tensor& weights, const Tensor& bias,
                 ProductHints hints) {
  if (!may_pack_narrow(weights, packed.columns, hints.quantize)) return false;
  NarrowPacker packer(packed, weights);
  const std::optional<NarrowForm> form = packer.choose(hints.quantize);
  if (form) packer.pack(*form, bias);
  return form.has_value();
}

}  // namespace pl
