#include "apps/offline/inputs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "apps/io/text.h"
#include "apps/offline/alignment.h"
#include "config/model_op.h"
#include "engine/error.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

NamedPath parse_named_path(const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) return {.path = word};
  // A model's names may hold slashes too, as in /head/Conv_output_0.
  const fs::path folder = fs::path(word.substr(0, equals)).parent_path();
  std::error_code ignored;
  if (fs::exists(word, ignored) || (folder != "/" && fs::is_directory(folder, ignored)))
    return {.path = word};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

std::vector<std::string> input_names(const Plan& plan) {
  std::vector<std::string> names;
  for (const Port& port : plan.inputs) names.push_back(port.name);
  return names;
}

Index find_input(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error(fmt::format("there is no input '{}'", name), suggest(name, names));
  return found - names.begin();
}

void check_rate_names(const Plan& plan, const LoadOptions& options) {
  for (const auto& given : options.rates) {
    if (!given.first.empty()) at_place("--rate", [&] { find_input(input_names(plan), given.first); });
  }
}

/// The position in `files` of each input's file.
std::vector<Index> assign_files(const Plan& plan, const std::vector<NamedFile>& files) {
  constexpr Index kNone = -1;
  const std::vector<std::string> names = input_names(plan);
  std::vector<Index> assigned(names.size(), kNone);

  for (Index f = 0; f < std::ssize(files); ++f) {
    const std::string& name = files[f].name;
    if (name.empty()) continue;
    const Index input = find_input(names, name);
    if (assigned[input] != kNone) throw Error(fmt::format("input '{}' has two files", name), "give it one");
    assigned[input] = f;
  }
  for (Index f = 0; f < std::ssize(files); ++f) {
    if (!files[f].name.empty()) continue;
    const auto free = std::find(assigned.begin(), assigned.end(), kNone);
    if (free == assigned.end()) {
      throw Error(
          fmt::format("there are {} files for {}", files.size(), count_of(std::ssize(names), "input")),
          "give each input one, or run the files one by one into a folder, with -o FOLDER/");
    }
    *free = f;
  }
  for (std::size_t input = 0; input < names.size(); ++input) {
    if (assigned[input] != kNone) continue;
    throw Error(fmt::format("input '{}' has no file", names[input]),
                fmt::format("give NAME=FILE for each of {}", quoted_list(names)));
  }
  return assigned;
}

std::string describe_frames(const Shape& shape) {
  if (without_unit_axes(shape).size() > 1) return "frames of " + to_string(shape);
  return count_of(element_count(shape), "channel");
}

/// How many times the port's frame fits in the file's: once, or for a mono port once a channel.
Index count_channels(const Port& port, const Source& source) {
  const SignalInfo& info = source.reader->info();
  const Shape axes = without_unit_axes(info.shape);
  if (axes == without_unit_axes(port.type.shape)) return 1;

  // An array with time last would pass for a few frames of very many channels.
  const bool is_array = source.format.kind == FileFormat::Kind::Npy;
  const Index most_channels = std::clamp<Index>(is_array ? info.frames.value_or(0) : 1024, 32, 1024);
  if (port.type.size() == 1 && axes.size() == 1 && axes[0] <= most_channels) return axes[0];

  std::string_view remedy = "give a file whose channels match";
  if (is_array) remedy = "save the array with time first, and then the frame's axes";
  if (source.format.has_columns()) remedy = "choose its channels with --columns";
  throw Error(fmt::format("the file has {}, and input '{}' takes {}", describe_frames(info.shape), port.name,
                          describe_frames(port.type.shape)),
              remedy);
}

/// The rate of a file: its own, or else the one on the command line.
std::optional<double> file_rate(const Port& port, const SignalInfo& info, const LoadOptions& options,
                                bool only_input) {
  auto given = options.rates.find(port.name);
  if (given == options.rates.end() && (only_input || !info.rate)) given = options.rates.find("");
  if (given == options.rates.end()) return info.rate;
  if (info.rate && !same_rate(*info.rate, given->second)) {
    throw Error(fmt::format("the file is at {}, and --rate says {}", format_rate(*info.rate),
                            format_rate(given->second)),
                "leave out --rate, which is for files that state none; to resample, give --resample and a "
                "pipeline file that states its rate");
  }
  return given->second;
}

void check_rate(const Port& port, double found, double wanted, bool only_input) {
  if (same_rate(found, wanted)) return;
  throw Error(fmt::format("the signal's rate is {}, and input '{}' takes {}", format_rate(found), port.name,
                          format_rate(wanted)),
              only_input ? "add --resample"
                         : fmt::format("add --resample, and name its input, as in {}=FILE", port.name));
}

}  // namespace

bool same_rate(double a, double b) { return std::abs(a - b) <= 1e-7 * b; }

std::vector<NamedPath> parse_named_paths(const std::vector<std::string>& words) {
  std::vector<NamedPath> paths;
  for (const std::string& word : words) {
    paths.push_back(parse_named_path(word));
    if (paths.back().path.empty())
      throw Error(fmt::format("'{}' names no file", word), "give FILE or NAME=FILE");
  }
  if (std::count_if(paths.begin(), paths.end(), [](const NamedPath& named) { return named.path == "-"; }) >
      1) {
    throw Error("'-' is given twice, and a pipe carries one signal", "name a file or a FIFO for the others");
  }
  return paths;
}

std::vector<NamedFile> open_files(const std::vector<NamedPath>& paths) {
  std::vector<NamedFile> files;
  for (const NamedPath& named : paths) files.push_back({named.name, InputFile(named.path)});
  return files;
}

LoadOptions with_stated_rate(LoadOptions options, NamedFile& named, const ReadOptions& reading,
                             const PlanAsStated& as_stated) {
  const PipelineRate pipeline_rate = [&]() -> std::optional<double> {
    if (!as_stated) return std::nullopt;
    const std::shared_ptr<const Plan> plan = as_stated();
    return plan->inputs[named.name.empty() ? 0 : find_input(input_names(*plan), named.name)].rate;
  };
  at_place(named.file.name(), [&] {
    if (const auto rate = stated_rate(named.file, reading, options.resample ? pipeline_rate : nullptr))
      options.rates.emplace(named.name, *rate);
    if (recognise_format(named.file, reading).has_columns()) options.held_edges.insert(named.name);
  });
  return options;
}

LoadOptions with_stated_rates(LoadOptions options, std::vector<NamedFile>& files, const ReadOptions& reading,
                              const PlanAsStated& as_stated) {
  for (NamedFile& named : files) options = with_stated_rate(std::move(options), named, reading, as_stated);
  return options;
}

LoadOptions with_fed_files(const PipelineChoice& pipeline, std::vector<NamedFile>& files,
                           const ReadOptions& reading) {
  LoadOptions options = pipeline.options;
  if (!is_model_file(pipeline.path) || is_nam_file(pipeline.path)) return options;
  for (NamedFile& named : files) options.fed_files.push_back({named.name, stated_frame(named.file, reading)});
  return options;
}

void check_given_rates(const Plan& plan, const LoadOptions& options, const Warn& warn) {
  check_rate_names(plan, options);
  for (const Port& port : plan.inputs) {
    const std::optional<double> given = options.rate_of(port.name);
    const bool is_its_own = plan.inputs.size() == 1 || options.rates.contains(port.name);
    if (!is_its_own || !given || !port.rate || same_rate(*given, *port.rate)) continue;
    warn("--rate", fmt::format("input '{}' states {}, which holds; add --resample to feed it {}", port.name,
                               format_rate(*port.rate), format_rate(*given)));
  }
}

std::optional<double> Sources::rate_of(const Port& port) const {
  if (port.rate || !rate || port.ratio.up == 0) return port.rate;
  return *rate * port.ratio.value();
}

Sources match_inputs(const Plan& plan, std::vector<NamedFile> files, const PipelineChoice& choice,
                     const ReadOptions& reading) {
  const std::vector<Index> assigned = at_place(choice.path, [&] { return assign_files(plan, files); });
  check_rate_names(plan, choice.options);
  Sources sources{.rate = plan.inputs.front().rate, .is_sound = !plan.inputs.front().holds_last_finite()};
  for (std::size_t input = 0; input < plan.inputs.size(); ++input) {
    const Port& port = plan.inputs[input];
    InputFile& file = files[assigned[input]].file;
    Source source{.place = file.name(), .path = file.path()};
    at_place(source.place, [&] {
      source.format = recognise_format(file, reading);
      source.reader =
          open_reader(std::move(file), reading, {port.type.shape, sources.rate_of(port), port.labels});

      const Index channels = count_channels(port, source);
      if (input > 0 && channels != sources.channels) {
        throw Error(fmt::format("its channels differ from those of {}", sources.signals.front().place),
                    "to run once a channel, give every input as many");
      }
      sources.channels = channels;

      if (const auto rate = file_rate(port, source.reader->info(), choice.options, plan.inputs.size() == 1)) {
        if (!sources.rate) sources.rate = *rate / port.ratio.value();
        check_rate(port, *rate, sources.rate_of(port).value_or(*rate), plan.inputs.size() == 1);
      }
    });
    sources.signals.push_back(std::move(source));
  }
  align_inputs(plan, sources, reading.gaps);
  return sources;
}

void report_non_finite(const Sources& sources, Index count, bool strict, const Warn& warn) {
  if (count == 0) return;
  std::vector<std::string_view> files;
  for (const Source& source : sources.signals) files.push_back(source.place);
  const std::string place = fmt::format("{}", fmt::join(files, ", "));
  const std::string cause =
      fmt::format("{} {} NaN or infinite", count_of(count, "sample"), count == 1 ? "is" : "are");
  if (strict) throw Error(place, cause, "mend the signal, or leave out --strict to have each replaced");
  warn(place,
       cause + (sources.is_sound ? "; each was read as zero" : "; the last finite value stood in for each"));
}

void report_incidents(const Sources& sources, const Incidents& incidents, bool strict, const Warn& warn) {
  const std::string& place = sources.signals.front().place;
  at_place(place, [&] { incidents.throw_if_faulted(); });
  for (const std::string& warning : incidents.warnings()) {
    if (strict)
      throw Error::of_stream(warning,
                             "look for extreme samples in the input, or leave out --strict to carry on")
          .within(place);
    if (warn) warn(place, warning);
  }
}

}  // namespace pl
