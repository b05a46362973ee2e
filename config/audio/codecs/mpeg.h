#pragma once

#include "config/audio/codecs/cursor.h"
#include "config/audio/decoder.h"

namespace pl {

bool starts_as_mpeg_frame(std::string_view bytes);

/// The end of the ID3v2 tags that begin at `offset`, if any do.
Index end_of_id3_tags(const ByteSource& source, Index offset);

/// MP3, and the other layers of MPEG audio. libsndfile would stop at a length that it only estimates.
std::unique_ptr<AudioDecoder> open_mpeg(const ByteSource& source, ByteRange range);

}  // namespace pl
