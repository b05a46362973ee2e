#include "apps/daemon/core/memory_budget.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "apps/daemon/core/refusal.h"
#include "apps/daemon/serve_options.h"

namespace pl {

struct MemoryBudget::Account {
  Index limit = 0;
  std::atomic<Index> reserved = 0;
  /// Since the last trim.
  std::atomic<Index> released = 0;

  void check(Index taken, Index more, std::string_view what) const {
    if (more <= limit - taken) return;
    throw Refusal(reasons::kLimit,
                  fmt::format("{} would pass the limit of {} MiB of memory", what, limit / kMebibyte),
                  "try later, or raise --max-memory");
  }
};

MemoryBudget::MemoryBudget(Index mebibytes) : account_(std::make_shared<Account>()) {
  account_->limit = mebibytes * kMebibyte;
  // Left alone, glibc raises these as large blocks are freed, until each thread keeps up to 64 MiB.
  mallopt(M_MMAP_THRESHOLD, 4 * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, 4 * kMebibyte);
}

Reservation MemoryBudget::reserve(Index bytes, std::string_view what) const {
  Reservation reservation(*this);
  reservation.resize(bytes, what);
  return reservation;
}

void MemoryBudget::check(Index bytes, std::string_view what) const {
  account_->check(reserved(), bytes, what);
}

Index MemoryBudget::limit() const { return account_->limit; }

Index MemoryBudget::reserved() const { return account_->reserved; }

Index MemoryBudget::spare() const { return std::max<Index>(limit() - reserved(), 0); }

void MemoryBudget::trim() const {
  if (account_->released < 4 * kMebibyte) return;
  account_->released = 0;
  malloc_trim(0);
}

// The other keeps its budget, to which its destructor returns nothing.
Reservation::Reservation(Reservation&& other) noexcept
    : budget_(other.budget_),  // NOLINT(performance-move-constructor-init)
      bytes_(std::exchange(other.bytes_, 0)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

void Reservation::resize(Index bytes, std::string_view what) {
  if (bytes <= bytes_) return record(bytes);
  MemoryBudget::Account& account = *budget_.account_;
  const Index more = bytes - bytes_;
  Index taken = account.reserved;
  do {
    account.check(taken, more, what);
  } while (!account.reserved.compare_exchange_weak(taken, taken + more));
  bytes_ = bytes;
}

MemoryMeter Reservation::meter(std::string_view what) {
  // For the allocator's header, and the object that owns the block.
  constexpr double kOverhead = 128;
  return MemoryMeter([this, what](double bytes) {
    resize(bytes_ + static_cast<Index>(std::min(bytes + kOverhead, 0x1p60)), what);
  });
}

void Reservation::record(Index bytes) noexcept {
  const Index more = bytes - std::exchange(bytes_, bytes);
  budget_.account_->reserved += more;
  if (more < 0) budget_.account_->released -= more;
}

}  // namespace pl
