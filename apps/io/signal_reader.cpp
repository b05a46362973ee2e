#include "apps/io/signal_reader.h"

#include "apps/io/formats/audio_reader.h"
#include "apps/io/formats/edf_reader.h"
#include "apps/io/formats/npy_reader.h"
#include "apps/io/formats/pcm.h"
#include "apps/io/table/table_reader.h"
#include "apps/io/text_file.h"
#include "config/audio/wav.h"
#include "config/foreign_file.h"
#include "config/tensors/npy.h"
#include "engine/error.h"

namespace pl {
namespace {

using Kind = FileFormat::Kind;

constexpr FileFormat kAudio{"wav", Kind::Audio};

}  // namespace

FileFormat recognise_format(InputFile& file, const ReadOptions& options) {
  // A header outranks --format: arecord writes one unless told otherwise.
  if (file.starts_with(kNpyMagic)) return {"npy", Kind::Npy};
  if (starts_as_wav(file)) return kAudio;
  if (file.size()) refuse_placeholder(file.peek(1));
  if (starts_as_edf(file)) return {"edf", Kind::Edf};
  if (const auto named = format_of(file.path())) return named->kind == Kind::Audio ? kAudio : *named;
  if (const auto raw = find_format(options.pcm_type)) return *raw;

  const std::string_view start = file.peek(1);
  if (start.empty()) throw Error("there is nothing to read", "check the program that wrote it");
  const bool named_raw = is_named_raw(file.path());
  const bool is_text =
      could_be_text(start.substr(0, start.find_last_not_of('\0') + 1)) && !start.starts_with('\0');
  const bool is_utf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
  if ((is_text || is_utf16 || !options.encoding.empty()) && !named_raw) return {"csv", Kind::Table};
  if (file.size() && !named_raw) return kAudio;
  throw Error(
      "this is not a WAV, a .npy or a table",
      "for raw samples give their type, as in --format s16le; send other audio through a pipe as WAV");
}

std::optional<double> stated_rate(InputFile& file, const ReadOptions& options,
                                  const PipelineRate& resampled_to) {
  const Kind kind = recognise_format(file, options).kind;
  if (kind == Kind::Table) return peek_table_rate(file, options, resampled_to);
  if (kind == Kind::Edf) return peek_edf_rate(file, options);
  if (kind != Kind::Audio) return std::nullopt;
  if (!file.size()) return starts_as_wav(file) ? std::optional(peek_wav_header(file).rate) : std::nullopt;
  InputFile again(file.path());
  return open_audio(again)->info().rate;
}

std::optional<Shape> stated_frame(InputFile& file, const ReadOptions& options) try {
  const Kind kind = recognise_format(file, options).kind;
  if (kind == Kind::Npy) {
    const Shape shape = parse_npy_header(file.peek(npy_header_bytes(file.peek(kNpyPrefixBytes)))).shape;
    return shape.empty() ? std::nullopt : std::optional(Shape(shape.begin() + 1, shape.end()));
  }
  if (kind == Kind::Pcm || !file.size()) return std::nullopt;
  // No number of channels is expected, so none sways how a table is read.
  return open_reader(InputFile(file.path()), options, {.shape = {0}})->info().shape;
} catch (const Error&) {
  return std::nullopt;
}

std::unique_ptr<SignalReader> open_reader(InputFile file, const ReadOptions& options,
                                          const ExpectedSignal& expected) {
  const FileFormat format = recognise_format(file, options);
  if (format.kind == Kind::Table) return open_table_reader(std::move(file), options, expected);
  if (format.kind == Kind::Edf) return open_edf_reader(file, options, expected);
  if (!options.columns.empty()) {
    throw Error("--columns chooses from a table, and this is not one", "leave it out");
  }
  if (format.kind == Kind::Npy) return open_npy_reader(std::move(file));
  if (format.kind == Kind::Pcm)
    return open_pcm_reader(std::move(file), raw_sample_type(format.name), expected.shape);
  return open_audio_reader(std::move(file));
}

}  // namespace pl
