#include "apps/io/table/channel_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

/// The columns with this heading, in the strictest sense in which any has it.
std::vector<Index> columns_headed(const std::vector<TableColumn>& columns, const std::string& name) {
  const std::function<bool(const std::string&)> senses[] = {
      [&](const std::string& heading) { return heading == name; },
      [&](const std::string& heading) { return lower_case(heading) == lower_case(name); },
      [&](const std::string& heading) { return lower_case(without_unit(heading)) == lower_case(name); }};
  std::vector<Index> matches;
  for (const auto& is_name : senses) {
    for (Index c = 0; c < std::ssize(columns); ++c) {
      if (std::any_of(columns[c].headings.begin(), columns[c].headings.end(), is_name)) matches.push_back(c);
    }
    if (!matches.empty()) break;
  }
  return matches;
}

std::vector<std::string> all_headings(const std::vector<TableColumn>& columns) {
  std::vector<std::string> headings;
  for (const TableColumn& column : columns)
    headings.insert(headings.end(), column.headings.begin(), column.headings.end());
  return headings;
}

}  // namespace

Index find_column(const std::vector<TableColumn>& columns, const std::string& name) {
  const std::vector<Index> matches = columns_headed(columns, name);
  if (matches.size() > 1)
    throw Error(fmt::format("several columns are headed '{}'", name), "choose by number, from 1");
  if (!matches.empty()) return matches.front();

  const std::optional<Index> number = parse_all<Index>(name);
  if (number && *number >= 1 && *number <= std::ssize(columns)) return *number - 1;
  const std::vector<std::string> headings = all_headings(columns);
  throw Error(fmt::format("there is no column '{}'", name),
              number || headings.empty() ? fmt::format("choose a number from 1 to {}", columns.size())
                                         : suggest(name, headings));
}

std::vector<Index> named_channels(const std::vector<TableColumn>& columns, const ReadOptions& options,
                                  const ExpectedSignal& expected) {
  std::vector<Index> channels;
  for (const std::string& name : options.columns) channels.push_back(find_column(columns, name));
  std::vector<std::string> headings = all_headings(columns);
  if (!channels.empty() || headings.empty()) return channels;
  for (const std::string& label : expected.labels) {
    const std::vector<Index> matches = columns_headed(columns, label);
    if (matches.size() != 1) {
      headings.resize(std::min<std::size_t>(headings.size(), 16));
      throw Error(
          fmt::format("the pipeline takes a channel '{}', and {} headed so among {}", label,
                      matches.empty() ? "no column is" : "several columns are", quoted_list(headings)),
          fmt::format("give --columns one for each of {}, in that order", quoted_list(expected.labels)));
    }
    channels.push_back(matches.front());
  }
  return channels;
}

std::vector<Index> unnamed_channels(TableDialect& table, const std::vector<ColumnRole>& roles, Index wanted) {
  const auto count = [&](ColumnRole role) { return std::count(roles.begin(), roles.end(), role); };
  // A ramp is a signal too, if the pipeline has a place for it under a name, or if there is nothing else.
  const bool all_fit = wanted > 1 && count(ColumnRole::Channel) + count(ColumnRole::Unclear) == wanted;
  std::vector<Index> channels;
  for (Index c = 0; c < std::ssize(roles); ++c) {
    const std::vector<std::string>& headings = table.columns[c].headings;
    const std::string column = describe_column(table.columns, c);
    if (roles[c] == ColumnRole::Mixed) {
      throw Error(fmt::format("line {}, {}", table.sample.front().line, column),
                  fmt::format("'{:.40}' has a number among other text", table.sample.front().cell(c)),
                  "save the table with plain numbers, or leave the column out with --columns");
    }
    if (roles[c] == ColumnRole::Text)
      table.warnings.push_back(column + " holds text, and was left out; name the channels with --columns");
    if (roles[c] == ColumnRole::Unclear) {
      const bool is_signal = headings.empty()
                                 ? count(ColumnRole::Channel) == 0
                                 : all_fit && std::none_of(headings.begin(), headings.end(), is_time_heading);
      if (!is_signal) {
        throw Error(
            column, "its heading and its values do not show whether it is a signal, a clock or a counter",
            fmt::format("name the channels with --columns, and if it is the time add --clock {}", c + 1));
      }
    }
    if (roles[c] == ColumnRole::Channel || roles[c] == ColumnRole::Unclear) channels.push_back(c);
  }
  if (channels.empty())
    throw Error("the table has no column but its times or row numbers",
                "add one, or choose one with --columns");
  return channels;
}

}  // namespace pl
