#include "config/tensors/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "engine/error.h"

namespace pl {
namespace {

// NumPy itself refuses a longer header, and more axes.
constexpr Index kLongestHeader = 10'000;
constexpr Index kMostAxes = 64;

Error damaged(std::string_view what) {
  return {fmt::format("the .npy header is {}", what), "save the array again with numpy.save"};
}

/// The magic, the version, and the length of the text, which version 2 widened.
Index preamble_bytes(std::string_view start) { return start[kNpyMagic.size()] == 1 ? 10 : 12; }

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The text of the header's dictionary from the value of `key` on.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t found = dictionary.find(key);
  if (found == std::string_view::npos) throw damaged(fmt::format("missing its '{}'", key));
  return skip(skip(dictionary.substr(found + key.size()), "'\""), ": ");
}

ElementType parse_element_type(std::string_view text) {
  constexpr std::string_view kRemedy = "save real numbers, as with array.astype('float32')";
  if (text.starts_with('[')) throw Error("the array holds records with named fields", kRemedy);
  text = skip(text, "'\"");
  const std::string_view name = text.substr(0, text.find_first_of("'\""));
  if (name.size() == 3) {
    const char kind = name[1];
    const Index bytes = name[2] - '0';
    const std::endian order = name[0] == '>' ? std::endian::big : std::endian::little;
    if (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) {
      if (kind == 'f' && bytes > 1) return {ElementType::Kind::Float, bytes, order};
      if (kind == 'i') return {ElementType::Kind::Signed, bytes, order};
      if (kind == 'u' || kind == 'b') return {ElementType::Kind::Unsigned, bytes, order};
    }
  }
  if (name.size() > 1 && name[1] == 'c') {
    throw Error("the array holds complex numbers", "save the two parts on a last axis of size 2");
  }
  throw Error(
      fmt::format("the array's type '{:.40}' is not a float of up to 64 bits, an integer or a boolean", name),
      kRemedy);
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) throw damaged("damaged in its shape");
  Shape shape;
  // Python 2 wrote an L after each size.
  for (text = skip(text.substr(1), " "); !text.starts_with(')'); text = skip(text, "L, ")) {
    Index size = 0;
    const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (fault != std::errc{} || size < 0 || std::ssize(shape) == kMostAxes) {
      throw damaged("damaged in its shape");
    }
    shape.push_back(size);
    text.remove_prefix(end - text.data());
  }
  return shape;
}

}  // namespace

Index npy_header_bytes(std::string_view prefix) {
  if (prefix.empty()) throw Error("the file is empty", "save the array again with numpy.save");
  if (prefix.starts_with("PK")) {
    throw Error("this is a zip archive, such as an .npz, not a .npy", "save one array with numpy.save");
  }
  if (!kNpyMagic.starts_with(prefix.substr(0, kNpyMagic.size()))) {
    throw Error("this is not a .npy file", "save the array with numpy.save, or correct the file's extension");
  }
  if (std::ssize(prefix) < kNpyPrefixBytes) throw damaged("truncated");
  const Index preamble = preamble_bytes(prefix);
  Index length = 0;
  for (Index i = preamble - 1; i >= 8; --i) length = length << 8 | static_cast<unsigned char>(prefix[i]);
  if (length > kLongestHeader)
    throw damaged(fmt::format("{} bytes long, which no plain array needs", length));
  return preamble + length;
}

NpyHeader parse_npy_header(std::string_view start) {
  const Index bytes = npy_header_bytes(start);
  if (std::ssize(start) < bytes) throw damaged("truncated");
  const std::string_view dictionary = start.substr(0, bytes).substr(preamble_bytes(start));
  return {.element = parse_element_type(value_of(dictionary, "descr")),
          .shape = parse_shape(value_of(dictionary, "shape")),
          .fortran_order = value_of(dictionary, "fortran_order").starts_with("True")};
}

Tensor parse_npy(std::string_view file) {
  const NpyHeader header = parse_npy_header(file);
  Tensor stored = decode_tensor(header.element, header.shape, file.substr(npy_header_bytes(file)));
  if (!header.fortran_order) return stored;
  Shape reversal = identity_order(stored.rank());
  std::reverse(reversal.begin(), reversal.end());
  return stored.reshaped(permuted(header.shape, reversal)).transposed(reversal);
}

std::string format_npy_header(DType dtype, const Shape& shape) {
  constexpr Index kPreamble = 10;
  constexpr Index kRoomForLength = 20;
  const std::string dictionary =
      fmt::format("{{'descr': '{}f{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  std::endian::native == std::endian::little ? '<' : '>', size_of(dtype),
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const Index digits = shape.empty() ? 0 : std::ssize(fmt::to_string(shape.front()));
  const Index length = round_up(kPreamble + std::ssize(dictionary) - digits + kRoomForLength, 64) - kPreamble;
  return fmt::format("{}\x01{}{}{}{:<{}}\n", kNpyMagic, '\0', static_cast<char>(length & 0xFF),
                     static_cast<char>(length >> 8), dictionary, length - 1);
}

}  // namespace pl
