#include "config/audio/codecs/parts.h"

#include <ogg/ogg.h>

#include <map>
#include <new>

#include "config/audio/codecs/sndfile_decoder.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

constexpr Index kScanBytes = 1 << 16;

/// Calls `visit(page, offset)` for each Ogg page whose checksum holds.
template <class Visit>
void for_each_page(const ByteSource& source, const Visit& visit) {
  ogg_sync_state state;
  ogg_sync_init(&state);
  const std::unique_ptr<ogg_sync_state, int (*)(ogg_sync_state*)> sync(&state, ogg_sync_clear);
  const Index size = source.size().value_or(0);
  for (Index fed = 0, offset = 0; fed < size;) {
    const Index bytes = std::min(kScanBytes, size - fed);
    char* buffer = ogg_sync_buffer(sync.get(), bytes);
    if (buffer == nullptr) throw std::bad_alloc();
    source.read_at(fed, buffer, bytes);
    ogg_sync_wrote(sync.get(), bytes);
    fed += bytes;
    ogg_page page;
    // A negative count is of bytes that were passed over.
    for (Index count = 0; (count = ogg_sync_pageseek(sync.get(), &page)) != 0; offset += std::abs(count)) {
      if (count > 0) visit(page, offset);
    }
  }
}

class PartsDecoder final : public AudioDecoder {
 public:
  PartsDecoder(const ByteSource& source, std::vector<AudioPart> parts)
      : source_(source), parts_(std::move(parts)) {
    while (!decoder_) open_next();
    info_ = decoder_->info();
    if (parts_.size() > 1) info_.frames = std::nullopt;
  }

  Frames read(DType dtype, void* target, Frames most) override {
    for (;;) {
      if (const Frames frames = decoder_ ? decoder_->read(dtype, target, most) : 0; frames > 0) {
        frames_read_ += frames;
        return frames;
      }
      const AudioPart& part = parts_[opened_ - 1];
      const bool is_last = opened_ == parts_.size();
      if (part.has_gaps) note(AudioDamage::gaps());
      if (part.is_truncated) note(is_last ? AudioDamage::truncated(frames_read_) : AudioDamage::gaps());
      if (const auto damage = decoder_ ? decoder_->damage() : std::nullopt)
        note(parts_.size() == 1 ? *damage : AudioDamage::gaps());
      if (is_last) return 0;
      open_next();
      if (decoder_) check_continues(decoder_->info(), frames_read_);
    }
  }

  std::optional<double> progress() const override {
    const auto [begin, end] = parts_[opened_ - 1].range;
    const double share = decoder_ ? decoder_->progress().value_or(0) : 0;
    return fraction_of(begin + static_cast<Index>(share * static_cast<double>(end - begin)), source_.size());
  }

 private:
  /// A part that cannot be opened is a gap, unless none can be.
  void open_next() {
    spend_work(kStepsToOpenAudio);
    decoder_.reset();
    try {
      decoder_ = open_sndfile(source_, parts_[opened_++].range);
    } catch (const Error&) {
      if (opened_ == parts_.size() && info_.channels == 0) throw;
      note(AudioDamage::gaps());
    }
  }

  const ByteSource& source_;
  std::vector<AudioPart> parts_;
  std::size_t opened_ = 0;
  std::unique_ptr<AudioDecoder> decoder_;
  Frames frames_read_ = 0;
};

}  // namespace

std::vector<AudioPart> find_ogg_links(const ByteSource& source) {
  std::vector<AudioPart> links;
  // For each stream of the current link that has not ended, the number of its next page.
  std::map<int, long> next_pages;
  bool follows_first_page = false, has_sound = false;
  for_each_page(source, [&](const ogg_page& page, Index offset) {
    const bool is_first_page = ogg_page_bos(&page) != 0;
    const int serial = ogg_page_serialno(&page);
    if (links.empty() || (is_first_page && !follows_first_page)) {
      links.push_back({.range = {offset, offset}, .has_gaps = links.empty() && offset > 0});
      next_pages.clear();
      has_sound = false;
    }
    follows_first_page = is_first_page;
    AudioPart& link = links.back();
    const auto expected = next_pages.find(serial);
    // A recording of a broadcast has the headers, and then the pages from when it began.
    const bool is_tuning_in = !has_sound && offset == link.range.end;
    if (!is_first_page &&
        (expected == next_pages.end() || (expected->second != ogg_page_pageno(&page) && !is_tuning_in)))
      link.has_gaps = true;
    has_sound = has_sound || ogg_page_granulepos(&page) > 0;
    next_pages[serial] = ogg_page_pageno(&page) + 1;
    if (ogg_page_eos(&page) != 0) next_pages.erase(serial);
    link.is_truncated = !next_pages.empty();
    link.range.end = offset + page.header_len + page.body_len;
  });
  if (links.empty()) links.push_back({.range = {0, source.size().value_or(0)}});
  return links;
}

std::vector<AudioPart> find_flac_streams(const ByteSource& source, Index begin) {
  // The marker, and the header of a STREAMINFO block of 34 bytes, whose first bit says if it is the last
  // block.
  constexpr Index kSignatureBytes = 8;
  const auto is_signature = [](std::string_view bytes) {
    return bytes.size() == kSignatureBytes && (bytes[4] & 0x7F) == 0 && bytes.ends_with({"\0\0\x22", 3});
  };
  const Index size = source.size().value_or(0);
  std::vector<AudioPart> streams{{.range = {begin, size}}};
  for (Index offset = begin + 1; offset < size; offset += kScanBytes) {
    const std::string block = source.bytes_at(offset, kScanBytes + kSignatureBytes - 1);
    for (std::size_t i = block.find("fLaC"); i != std::string::npos; i = block.find("fLaC", i + 1)) {
      if (!is_signature(std::string_view(block).substr(i, kSignatureBytes))) continue;
      streams.back().range.end = offset + static_cast<Index>(i);
      streams.push_back({.range = {streams.back().range.end, size}});
    }
  }
  return streams;
}

std::unique_ptr<AudioDecoder> open_parts(const ByteSource& source, std::vector<AudioPart> parts) {
  return std::make_unique<PartsDecoder>(source, std::move(parts));
}

}  // namespace pl
