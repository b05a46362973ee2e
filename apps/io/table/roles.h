#pragma once

#include "apps/io/table/dialect.h"

namespace pl {

enum class ColumnRole {
  Channel,
  Clock,
  Counter,
  /// Labels or remarks.
  Text,
  /// A margin.
  Blank,
  /// Text with a number in it that changes from row to row, such as "x: 0.46".
  Mixed,
  /// It rises as a clock or a counter does, but is not headed as one; or the other way round.
  Unclear,
};

/// What each column is for. One rule decides it, from what the header claims and from how the values move:
///
///     the heading               rises steadily   rises unevenly   wanders
///     names a time              clock            clock            unclear
///     is "t", or a time's unit  clock            unclear          channel
///     names a counter           counter          unclear          channel
///     is missing among others   counter          counter          unclear
///     has another unit          channel          channel          channel
///     says nothing              unclear          channel          channel
///
/// Only whole numbers make a counter, and a missing heading counts only in the first column, where pandas
/// writes its index. Under a heading that says nothing, only the first column is ever unclear.
/// Cells such as "12:30:05" are a clock under any heading.
std::vector<ColumnRole> find_roles(const TableDialect& table);

/// Whether the rows seen so far are too few for that, where a pipe may bring more.
bool needs_more_rows(const TableDialect& table);

}  // namespace pl
