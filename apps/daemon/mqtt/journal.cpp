#include "apps/daemon/mqtt/journal.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "api/os/atomic_file.h"
#include "apps/io/text.h"
#include "config/file_contents.h"
#include "engine/digest.h"
#include "engine/error.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSegmentHeader = "pulseline mqtt log 1\n";
/// Each start skips so many numbers. After a power cut, checkpoints may name entries that the journal lost.
constexpr Index kNumbersSkipped = Index{1} << 32;

/// On disk it is followed by the subject and the payload. The digest is of all that follows it.
struct EntryHeader {
  std::uint64_t digest;
  std::int64_t first;
  std::int64_t second;
  std::int64_t third;
  std::uint32_t payload_bytes;
  std::uint16_t subject_bytes;
  std::uint16_t kind;
};
static_assert(sizeof(EntryHeader) == 40);

std::uint64_t digest_of_entry(std::string_view bytes) {
  Digest digest;
  digest.add_bytes(bytes.substr(sizeof(EntryHeader::digest)));
  return digest.value();
}

}  // namespace

Journal::Journal(const fs::path& state) {
  if (state.empty()) return;
  folder_ = state / ".mqtt-log";
  fs::create_directories(folder_);
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    const std::optional<Index> first = parse_all<Index>(file.path().stem().string());
    if (first && file.path() == path_of(*first)) inherited_.push_back(*first);
  }
  std::sort(inherited_.begin(), inherited_.end());
  segments_ = inherited_;
  next_ = written_ = first_own_ = (segments_.empty() ? 0 : segments_.back()) + kNumbersSkipped;
  replace_file(path_of(segments_.emplace_back(first_own_)), kSegmentHeader);
}

fs::path Journal::path_of(Index segment) const { return folder_ / fmt::format("{:020}.log", segment); }

bool Journal::read(Index segment, const Visitor& visit) const {
  const std::string place = path_of(segment);
  Limits unlimited;
  unlimited.set("file_size=64G");
  const std::string bytes = at_place(place, [&] { return read_file(place, unlimited); });
  if (!bytes.starts_with(kSegmentHeader)) return kSegmentHeader.starts_with(bytes);
  std::string_view rest = std::string_view(bytes).substr(kSegmentHeader.size());
  for (Index number = segment; rest.size() >= sizeof(EntryHeader); ++number) {
    EntryHeader header{};
    std::memcpy(&header, rest.data(), sizeof header);
    const std::size_t size = sizeof header + header.subject_bytes + header.payload_bytes;
    if (size > rest.size()) break;
    if (header.digest != digest_of_entry(rest.substr(0, size))) return false;
    visit(number,
          {static_cast<JournalEntry::Kind>(header.kind), rest.substr(sizeof header, header.subject_bytes),
           rest.substr(size - header.payload_bytes, header.payload_bytes), header.first, header.second,
           header.third});
    rest.remove_prefix(size);
  }
  return true;
}

Index Journal::append(const JournalEntry& entry) {
  if (!is_enabled()) return 0;
  // MQTT has no longer topic either.
  const std::string_view subject = entry.subject.substr(0, UINT16_MAX);
  EntryHeader header{.first = entry.first,
                     .second = entry.second,
                     .third = entry.third,
                     .payload_bytes = static_cast<std::uint32_t>(entry.payload.size()),
                     .subject_bytes = static_cast<std::uint16_t>(subject.size()),
                     .kind = static_cast<std::uint16_t>(entry.kind)};
  const std::lock_guard lock(buffer_mutex_);
  const std::size_t start = buffer_.size();
  buffer_.append(reinterpret_cast<const char*>(&header), sizeof header).append(subject).append(entry.payload);
  header.digest = digest_of_entry(std::string_view(buffer_).substr(start));
  std::memcpy(&buffer_[start], &header.digest, sizeof header.digest);
  return next_++;
}

Index Journal::next_number() const {
  const std::lock_guard lock(buffer_mutex_);
  return next_;
}

void Journal::flush() {
  if (!is_enabled()) return;
  const std::lock_guard lock(file_mutex_);
  write_buffer();
}

void Journal::write_buffer() {
  std::unique_lock lock(buffer_mutex_);
  if (buffer_.empty()) return;
  writing_.clear();
  std::swap(writing_, buffer_);
  const Index first = std::exchange(written_, next_);
  lock.unlock();

  if (!file_) {
    if (segments_.back() != first) segments_.push_back(first);
    file_ = Descriptor(open(path_of(first).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    writing_.insert(0, kSegmentHeader);
  }
  if (file_ && file_.write_all(writing_)) return;
  const std::string fault = describe_errno();
  // Nothing may follow an entry that was cut short.
  file_.close();
  lock.lock();
  fault_ = fault;
  has_ever_failed_ = true;
}

void Journal::trim(Index oldest, bool is_final) {
  if (!is_enabled()) return;
  std::unique_lock lock(file_mutex_);
  write_buffer();
  const Index needed = is_final ? oldest : std::min(oldest, segments_.back());
  if (segments_.back() != written_) {
    // It stays empty until the next write. The last segment is never deleted, so the numbers never go back.
    const Descriptor created(open(path_of(written_).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (created) {
      segments_.push_back(written_);
      file_.close();
    }
  }
  std::vector<Index> unneeded;
  for (; segments_.size() > 1 && segments_[1] <= needed; segments_.pop_front())
    unneeded.push_back(segments_.front());
  writing_.clear();
  writing_.shrink_to_fit();
  lock.unlock();
  std::error_code ignored;
  for (const Index segment : unneeded) fs::remove(path_of(segment), ignored);
}

std::optional<std::string> Journal::take_fault() {
  const std::lock_guard lock(buffer_mutex_);
  return std::exchange(fault_, std::nullopt);
}

bool Journal::has_ever_failed() const {
  const std::lock_guard lock(buffer_mutex_);
  return has_ever_failed_;
}

}  // namespace pl
