#pragma once

// A chained Ogg file, or FLAC files joined by `cat`, is a row of complete files. libsndfile would stop after
// the first, so each is found here and shown to it alone.

#include <vector>

#include "config/audio/codecs/cursor.h"
#include "config/audio/decoder.h"

namespace pl {

struct AudioPart {
  ByteRange range;
  /// What its container shows, and its decoder may overlook.
  bool has_gaps = false;
  bool is_truncated = false;
};

/// Each gives at least one part.
std::vector<AudioPart> find_ogg_links(const ByteSource& source);
std::vector<AudioPart> find_flac_streams(const ByteSource& source, Index begin);

/// Reads the parts one after another.
std::unique_ptr<AudioDecoder> open_parts(const ByteSource& source, std::vector<AudioPart> parts);

}  // namespace pl
