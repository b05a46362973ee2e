#pragma once

// Which columns of a table, or signals of an EDF file, become which channels.

#include "apps/io/signal_reader.h"
#include "apps/io/table/roles.h"

namespace pl {

/// By heading, whatever its letter case or its unit, or by number from 1. Throws an Error unless there is
/// just one.
Index find_column(const std::vector<TableColumn>& columns, const std::string& name);

/// The columns that --columns names; or else those that the input's channels name, if there is a header; or
/// none.
std::vector<Index> named_channels(const std::vector<TableColumn>& columns, const ReadOptions& options,
                                  const ExpectedSignal& expected);

/// For want of names, the channels in the table's order. Throws an Error if a column's role is in doubt.
std::vector<Index> unnamed_channels(TableDialect& table, const std::vector<ColumnRole>& roles, Index wanted);

}  // namespace pl
