#include "config/audio/codecs/codecs.h"

#include "config/audio/codecs/mpeg.h"
#include "config/audio/codecs/parts.h"
#include "config/audio/codecs/sndfile_decoder.h"
#include "config/text.h"

namespace pl {

std::unique_ptr<AudioDecoder> open_with_codecs(const ByteSource& source,
                                               const std::optional<WavHeader>& wav) {
  const Index size = source.size().value_or(0);
  if (wav && (wav->encoding == WavEncoding::kMp3 || wav->encoding == WavEncoding::kMpeg))
    return open_mpeg(source, {wav->bytes, std::min(size, wav->bytes + wav->data_bytes.value_or(size))});
  if (wav && !wav->data_bytes) return open_unsized_wav(source, *wav);

  const Index begin = end_of_id3_tags(source, 0);
  const std::string start = source.bytes_at(begin, 4);
  if (start == "OggS") return open_parts(source, find_ogg_links(source));
  if (start == "fLaC") return open_parts(source, find_flac_streams(source, begin));
  // A recording of a broadcast may begin in the middle of a frame, and then only its name tells what it is.
  const bool has_other_header = start == "RIFF" || start == "FORM";
  const bool may_be_mpeg = begin > 0 || lower_case_extension(source.file_name()) == ".mp3";
  if (starts_as_mpeg_frame(start) || (may_be_mpeg && !has_other_header)) return open_mpeg(source, {0, size});
  return open_sndfile(source);
}

}  // namespace pl
