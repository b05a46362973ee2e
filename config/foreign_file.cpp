#include "config/foreign_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "config/text.h"
#include "engine/error.h"

namespace pl {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view magic;
  std::string_view kind;
  std::string_view remedy;
  std::size_t offset = 0;
};

constexpr std::string_view kDownloadRaw =
    "download the file itself, by the page's \"raw\" or \"download\" link";
constexpr std::string_view kPipelineFirst = "name a pipeline or a model here, and the signal after it";
constexpr std::string_view kExportOnnx = "export the model to ONNX";
constexpr std::string_view kSaveAsText = "save it as plain text, in UTF-8";

/// In lower case, after any spaces.
constexpr Signature kPlaceholders[] = {
    {"<!doctype html", "a web page (HTML)", kDownloadRaw},
    {"<html", "a web page (HTML)", kDownloadRaw},
    {"<head>", "a web page (HTML)", kDownloadRaw},
    {"<!-- ", "a web page (HTML)", kDownloadRaw},
    {"<?xml ", "XML, such as a server's error page", kDownloadRaw},
    {"404: not found", "a server's error message", "check the address, and download the file again"},
    {"entry not found", "a server's error message", "check the address, and download the file again"},
    {"version https://git-lfs", "a Git LFS pointer, not the file itself", "run `git lfs pull`"},
    {"/annex/objects/", "a git-annex pointer, not the file itself", "run `git annex get`"},
};

constexpr Signature kForeignModels[] = {
    {"TFL3", "a TensorFlow Lite model", "convert it to ONNX, as tf2onnx does with --tflite", 4},
    {"ORTM", "a model in onnxruntime's own format", "use the .onnx that it was made from", 4},
    {"ET12", "an ExecuTorch program", kExportOnnx, 4},
    {"GGUF", "a GGUF model", kExportOnnx},
    {"\x89HDF", "an HDF5 file, such as a Keras model", kExportOnnx},
    {"\x80\x02", "a Python pickle, such as a PyTorch checkpoint", kExportOnnx},
    {"\x80\x04\x95", "a Python pickle", kExportOnnx},
    {"\x80\x05\x95", "a Python pickle", kExportOnnx},
    {"PK\x03\x04", "a ZIP archive, which PyTorch and Keras checkpoints are too",
     "unpack it, or export the model to ONNX"},
    {"\x1F\x8B\x08", "a gzip archive", "unpack it"},
    {"BZh", "a bzip2 archive", "unpack it"},
    {"\0\0\0\0\0{\""sv, "a .safetensors file, which holds weights but no graph", kExportOnnx, 3},
    {"\x93NUMPY", "a NumPy array", kPipelineFirst},
    {"WAVEfmt ", "a WAV file", kPipelineFirst, 8},
    {"fLaC", "a FLAC file", kPipelineFirst},
    {"OggS", "an Ogg file", kPipelineFirst},
    {"ID3", "an MP3 file", kPipelineFirst},
    {"{\\rtf", "rich text (RTF)", kSaveAsText},
    {"\xFF\xFE", "text in UTF-16", kSaveAsText},
    {"\xFE\xFF", "text in UTF-16", kSaveAsText},
    {"\0\x05\x16\x07"sv, "the metadata that macOS keeps beside a file",
     "name the file without the leading ._"},
};

void refuse_if_matches(const Signature& signature, std::string_view bytes) {
  if (bytes.substr(std::min(signature.offset, bytes.size())).starts_with(signature.magic))
    throw Error(fmt::format("this is {}", signature.kind), signature.remedy);
}

}  // namespace

void refuse_placeholder(std::string_view bytes) {
  constexpr std::string_view kSpacesAndBom = " \t\r\n\xEF\xBB\xBF";
  bytes = bytes.substr(0, 1024);
  const std::string start =
      lower_case(bytes.substr(std::min(bytes.find_first_not_of(kSpacesAndBom), bytes.size()), 32));
  for (const Signature& signature : kPlaceholders) refuse_if_matches(signature, start);
}

void refuse_foreign_model(std::string_view bytes) {
  for (const Signature& signature : kForeignModels) refuse_if_matches(signature, bytes);
}

}  // namespace pl
