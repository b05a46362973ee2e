#include "config/tensors/tensor_file.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>

#include "config/tensors/npy.h"
#include "engine/error.h"
#include "engine/half.h"

namespace pl {
namespace {

using namespace std::string_literals;
using Values = std::vector<double>;

std::string little_endian(std::size_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

std::string npy(std::string_view type, std::string_view shape, const std::string& data,
                std::string_view fortran_order = "False") {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type, fortran_order, shape);
  return "\x93NUMPY\x01\x00"s + little_endian(header.size(), 2) + header + data;
}

std::string safetensors(const std::string& header, const std::string& data) {
  return little_endian(header.size(), 8) + header + data;
}

/// Stereo, 16 bits, 8000 Hz.
std::string wav(const std::string& data, std::size_t stated_bytes) {
  return "RIFF" + little_endian(36 + stated_bytes, 4) + "WAVEfmt \x10\0\0\0\x01\0\x02\0"s +
         little_endian(8000, 4) + little_endian(32000, 4) + "\x04\0\x10\0data"s +
         little_endian(stated_bytes, 4) + data;
}

/// Reads `reference` from a new folder in which its file holds `bytes`.
Tensor read_saved(const std::string& reference, const std::string& bytes) {
  struct Folder {
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("pulseline-" + std::to_string(std::random_device{}()));
    Folder() { REQUIRE(std::filesystem::create_directory(path)); }
    ~Folder() { std::filesystem::remove_all(path); }
  } const folder;
  std::ofstream(folder.path / reference.substr(0, reference.find('#')), std::ios::binary) << bytes;
  const LoadOptions options;
  Files files(options);
  return read_tensor_file(reference, folder.path, files).tensor;
}

std::string two_tensors() {
  return safetensors(R"({"__metadata__": {"format": "pt"},
                         "half": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]},
                         "brain": {"dtype": "BF16", "shape": [1, 1], "data_offsets": [4, 6]}})",
                     "\x00\x3C\x00\xC1\x20\xC0"s);
}

TEST_CASE("every half-precision number converts exactly") {
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const double expected =
        std::ldexp((bits & 0x3FF) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    REQUIRE(half_to_float(bits) == expected);
    REQUIRE(half_to_float(bits | 0x8000) == -expected);
  }
  CHECK(half_to_float(0xFC00) == -INFINITY);
  CHECK(std::isnan(half_to_float(0x7E00)));
}

TEST_CASE("a tensor file gives its numbers, in the least precision that holds them") {
  struct Case {
    std::string name;
    std::string bytes;
    Shape shape;
    Values values;
    DType dtype = DType::Float32;
  };
  const Case cases[] = {
      {"float.npy", npy("<f4", "(1,)", "\0\0\xC0\x3F"s), {1}, {1.5}},
      {"big-double.npy", npy(">f8", "()", "\xC0\x04\0\0\0\0\0\0"s), {}, {-2.5}, DType::Float64},
      {"half.npy", npy("<f2", "(1L,)", "\x00\x38"s), {1}, {0.5}},
      {"short.npy", npy("<i2", "(2,)", "\xFE\xFF\x01\x01"), {2}, {-2, 257}},
      {"big-int.npy", npy(">i4", "(1,)", "\xFF\xFF\xFE\xFF"), {1}, {-257}, DType::Float64},
      {"bool.npy", npy("|b1", "(2,)", "\x01\x00"s), {2}, {1, 0}},
      {"fortran.npy", npy("|u1", "(2, 3)", "\1\4\2\5\3\xFF", "True"), {2, 3}, {1, 2, 3, 4, 5, 255}},
      {"empty.npy", npy("<f4", "(0, 3)", ""), {0, 3}, {}},
      {"two.safetensors#half", two_tensors(), {2}, {1, -2.5}},
      {"two.safetensors#brain", two_tensors(), {1, 1}, {-2.5}},
      {"stereo.wav", wav("\0\x40\0\x80"s, 4), {1, 2}, {0.5, -1}},
      {"from-a-pipe.wav", wav("\0\x40\0\x80"s, 0xFFFFFFFF), {1, 2}, {0.5, -1}},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    const Tensor tensor = read_saved(c.name, c.bytes);
    CHECK(tensor.shape() == c.shape);
    CHECK(tensor.to_vector() == c.values);
    CHECK(tensor.dtype() == c.dtype);
  }
}

TEST_CASE("a bad tensor file is refused with its name and the cause") {
  struct Case {
    std::string name;
    std::string bytes;
    std::string cause;
  };
  const Case cases[] = {
      {"empty.npy", "", "empty"},
      {"text.npy", "1, 2, 3, 4, 5, 6", "not a .npy"},
      {"short.npy", npy("<f4", "(2,)", "1234"), "truncated"},
      {"vast.npy", npy("<f4", "(1000000, 1000000)", "1234"), "truncated"},
      {"overflow.npy", npy("<f4", "(4294967296, 4294967296)", ""), "too large"},
      {"negative.npy", npy("<f4", "(-1,)", ""), "shape"},
      {"complex.npy", npy("<c8", "(1,)", "12345678"), "complex"},
      {"objects.npy", npy("|O", "(1,)", "12345678"), "|O"},
      {"two.safetensors#halve", two_tensors(), "did you mean 'half'"},
      {"two.safetensors", two_tensors(), "holds 2 tensors"},
      {"text.safetensors#a", "version 1 of something else", "not a .safetensors"},
      {"vast.safetensors#a", "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF{}", "truncated"},
      {"bare.safetensors#a", safetensors(R"({"a": {"dtype": "F32"}})", ""), "damaged"},
      {"model.pt", "PK", ".safetensors"},
      {"short.wav", wav("\0\x40\0\x80"s, 400), "truncated"},
      {"text.wav", "not a sound of any kind", "audio"},
  };
  for (const Case& c : cases) {
    CAPTURE(c.name);
    std::string message;
    try {
      read_saved(c.name, c.bytes);
    } catch (const Error& error) {
      message = error.what();
    }
    CAPTURE(message);
    const std::size_t place = message.find(c.name.substr(0, c.name.find('#')) + ": ");
    REQUIRE(place != std::string::npos);
    CHECK(message.find(c.cause, message.find(": ", place)) != std::string::npos);
  }
}

TEST_CASE("a tensor file cut at any byte is refused") {
  const std::pair<std::string, std::string> files[] = {{"a.npy", npy("<i2", "(2, 1)", "1234")},
                                                       {"a.safetensors#brain", two_tensors()}};
  for (const auto& file : files) {
    for (std::size_t kept = 0; kept < file.second.size(); ++kept) {
      CHECK_THROWS_AS(read_saved(file.first, file.second.substr(0, kept)), Error);
    }
  }
}

TEST_CASE("a written .npy header reads back, and keeps its size as the first axis grows") {
  const std::string header = format_npy_header(DType::Float64, {INT64_MAX, 3});
  CHECK(header.size() == format_npy_header(DType::Float64, {0, 3}).size());
  CHECK(npy_header_bytes(header) == std::ssize(header));
  CHECK(parse_npy_header(header).shape == Shape{INT64_MAX, 3});
  CHECK(parse_npy_header(header).element == ElementType::of(DType::Float64));
}

}  // namespace
}  // namespace pl
