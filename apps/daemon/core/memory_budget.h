#pragma once

#include <memory>
#include <string_view>

#include "engine/memory_meter.h"
#include "engine/shape.h"

namespace pl {

class Reservation;

/// The account of --max-memory. Whatever takes memory for a client reserves it here first, and holds the
/// Reservation for as long as it holds the memory. Copies share the account, and any thread may use it.
class MemoryBudget {
 public:
  explicit MemoryBudget(Index mebibytes);

  /// Throws a Refusal if the bytes do not fit. `what` is the subject of its sentence: "another stream".
  Reservation reserve(Index bytes, std::string_view what) const;
  /// The same refusal, without reserving anything.
  void check(Index bytes, std::string_view what) const;

  Index limit() const;
  Index reserved() const;
  /// Never negative.
  Index spare() const;

  /// Has the allocator return its free pages to the system, if much has been released since it last did.
  /// That can take milliseconds.
  void trim() const;

 private:
  friend class Reservation;
  struct Account;
  std::shared_ptr<Account> account_;
};

/// Bytes of a MemoryBudget, which it gets back when this is destroyed.
class Reservation {
 public:
  explicit Reservation(MemoryBudget budget) : budget_(std::move(budget)) {}
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation() { record(0); }

  Index bytes() const { return bytes_; }
  /// Throws as `reserve` does, and then stays as it was.
  void resize(Index bytes, std::string_view what);
  /// While the meter lives, this grows by all that the thread spends on tensors, streams and tables.
  MemoryMeter meter(std::string_view what);
  /// For memory that is already taken, and so cannot be refused.
  void record(Index bytes) noexcept;

 private:
  MemoryBudget budget_;
  Index bytes_ = 0;
};

}  // namespace pl
