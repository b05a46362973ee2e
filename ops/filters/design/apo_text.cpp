#include "ops/filters/design/apo_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <locale>
#include <map>
#include <numbers>
#include <optional>
#include <sstream>

#include "engine/error.h"

namespace pl {
namespace {

using Words = std::vector<std::string>;

/// A line's words, in lower case and up to any '#'. A colon is a word, and a unit is parted from its number.
/// Only ASCII is kept, which drops byte order marks, no-break spaces within numbers and the zeros of UTF-16.
Words words_of(std::string_view line) {
  std::string spaced;
  for (const char letter : line.substr(0, line.find('#'))) {
    if (static_cast<signed char>(letter) <= 0) continue;
    const char lower = std::tolower(letter, std::locale::classic());
    const bool is_unit = (lower == 'd' || lower == 'h' || lower == 'k') && !spaced.empty() &&
                         std::isdigit(spaced.back(), std::locale::classic());
    if (is_unit || lower == ':') spaced += ' ';
    spaced += lower;
    if (lower == ':') spaced += ' ';
  }
  Words words;
  std::istringstream stream(spaced);
  for (std::string word; stream >> word;) {
    spend_work(2 * cost::kObject);
    words.push_back(word);
  }
  return words;
}

/// The decimal mark may be a comma. Of two marks, the first parts the thousands.
std::optional<double> number_in(std::string word) {
  std::replace(word.begin(), word.end(), ',', '.');
  if (word.find('.') != word.rfind('.')) word.erase(word.find('.'), 1);
  std::istringstream stream(word);
  stream.imbue(std::locale::classic());
  double number = 0;
  return stream >> number && stream.eof() ? std::optional(number) : std::nullopt;
}

/// The words after a filter's colon: "on pk fc 105 hz gain -2.0 db q 0.70".
class FilterLine {
 public:
  FilterLine(Words words, double rate) : words_(std::move(words)), rate_(rate) {}

  std::optional<Section> section() const {
    if (words_.empty() || (words_[0] != "on" && words_[0] != "off"))
      throw Error("the filter is neither ON nor OFF", kExample);
    if (words_[0] == "off" || words_.size() == 1 || words_[1] == "none") return std::nullopt;
    IirDesign design = kind();
    using enum IirDesign::Family;
    const bool is_shelf = design.family == LowShelf || design.family == HighShelf;
    if (is_shelf || design.family == Peaking) design.gain = required("gain", "Gain");
    design.band.low = read_frequency() / rate_;
    if (is_shelf) {
      shape_shelf(design);
    } else {
      design.q = read_q(design);
    }
    if (!(design.band.low > 0 && design.band.low < 0.5)) {
      throw Error(fmt::format("the filter is at {:.6g} Hz, and the signal's rate is {} Hz",
                              design.band.low * rate_, rate_),
                  "keep 'Fc' above 0 and below half the rate, or put a 'resample' before this node");
    }
    const Section section = design.sections().front();
    if (!(design.q > 0) || !std::isfinite(section.b0 + section.a1) || !(std::abs(section.a2) < 1))
      throw Error("its width and gain give no stable filter", "use a Q such as 0.7, or a gentler slope");
    return section;
  }

 private:
  static constexpr std::string_view kExample = "write it as 'Filter 1: ON PK Fc 105 Hz Gain -2 dB Q 0.7'";

  /// Its `q` is the default, or zero.
  IirDesign kind() const {
    using enum IirDesign::Family;
    using enum FilterBand::Type;
    constexpr double kFlat = 1 / std::numbers::sqrt2;
    const IirDesign lowpass{Resonant, {Lowpass}, 2, 0, kFlat}, highpass{Resonant, {Highpass}, 2, 0, kFlat};
    static const std::map<std::string_view, IirDesign> kinds{{"pk", {Peaking}},
                                                             {"peq", {Peaking}},
                                                             {"modal", {Peaking}},
                                                             {"ls", {LowShelf}},
                                                             {"lsc", {LowShelf}},
                                                             {"hs", {HighShelf}},
                                                             {"hsc", {HighShelf}},
                                                             {"lp", lowpass},
                                                             {"lpq", lowpass},
                                                             {"hp", highpass},
                                                             {"hpq", highpass},
                                                             {"bp", {Resonant, {Bandpass}, 2, 0, kFlat}},
                                                             {"no", {Resonant, {Bandstop}, 2, 0, 30}},
                                                             {"ap", {Allpass}}};
    if (kinds.contains(words_[1])) return kinds.at(words_[1]);
    throw Error(fmt::format("the filter's type '{:.20}' is not supported", words_[1]),
                "use PK, LS, LSC, HS, HSC, LP, LPQ, HP, HPQ, BP, NO or AP, or an 'iir' node");
  }

  Words::const_iterator after(std::string_view key) const {
    const auto found = std::find(words_.begin(), words_.end(), key);
    return found == words_.end() ? found : found + 1;
  }

  std::optional<double> value_of(std::string_view key) const {
    if (std::find(words_.begin(), words_.end(), key) == words_.end()) return std::nullopt;
    const std::optional<double> value = after(key) == words_.end() ? std::nullopt : number_in(*after(key));
    if (!value) throw Error(fmt::format("no number follows '{}'", key), kExample);
    return value;
  }

  double required(std::string_view key, std::string_view name) const {
    if (const std::optional<double> value = value_of(key)) return *value;
    throw Error(fmt::format("the filter has no '{}'", name), kExample);
  }

  /// REW writes 1 kHz as "1,000" or "1.000", by its locale, and never gives three decimals.
  double read_frequency() const {
    const double value = required("fc", "Fc");
    const auto word = after("fc");
    const bool has_thousands =
        word->size() >= 5 && word->find_first_of(".,") == word->size() - 4 && value < 25;
    const std::string_view unit = word + 1 == words_.end() ? std::string_view() : word[1];
    if (number_in(std::string(unit)))
      throw Error("there is a space within the number after 'Fc'", "remove it");
    return has_thousands || unit == "khz" ? 1000 * value : value;
  }

  double read_q(const IirDesign& design) const {
    if (const std::optional<double> octaves = value_of("oct")) {
      const double angle = 2 * std::numbers::pi * design.band.low;
      return 1 / (2 * std::sinh(std::numbers::ln2 / 2 * *octaves * angle / std::sin(angle)));
    }
    return design.q > 0 ? value_of("q").value_or(design.q) : required("q", "Q");
  }

  /// A shelf has a Q, or a slope in dB an octave after its type, or neither. With either, the frequency of an
  /// LS or HS is its corner, and that of an LSC or HSC its centre.
  void shape_shelf(IirDesign& design) const {
    constexpr double kUsualSlope = 0.9;
    const double a = std::pow(10, design.gain / 40), spread = a + 1 / a;
    const std::optional<double> q = value_of("q"), decibels = number_in(words_[2]);
    // The cookbook's S, which is 1 for the steepest shelf that does not overshoot.
    const double slope = decibels ? *decibels / 12 : q ? 1 / ((1 / (*q * *q) - 2) / spread + 1) : kUsualSlope;
    design.q = q && !decibels ? *q : 1 / std::sqrt(spread * (1 / slope - 1) + 2);
    if (words_[1].back() == 'c' || (!q && !decibels)) return;
    const double to_centre = std::pow(10, std::abs(design.gain) / 80 / slope);
    design.band.low *= design.family == IirDesign::Family::LowShelf ? to_centre : 1 / to_centre;
  }

  Words words_;
  double rate_;
};

Section read_preamp(const Words& words) {
  const std::optional<double> decibels = words.empty() ? std::nullopt : number_in(words[0]);
  if (!decibels || std::abs(*decibels) > 1000)
    throw Error("the preamp has no gain", "write it as 'Preamp: -6 dB'");
  return {std::pow(10, *decibels / 20), 0, 0, 0, 0};
}

CountedVector<Index> read_channel_choice(const Words& words, Index channels) {
  const Words names{"l", "r", "c", "lfe"};
  CountedVector<Index> chosen;
  for (const std::string& word : words) {
    if (word == "all") return {};
    const auto name = std::find(names.begin(), names.end(), word);
    const double number =
        name != names.end() ? static_cast<double>(name - names.begin() + 1) : number_in(word).value_or(0);
    if (number < 1 || number > static_cast<double>(channels) || number != std::floor(number)) {
      throw Error(fmt::format("there is no channel '{:.20}' among the signal's {}", word, channels),
                  "use L, R, C, LFE, all or a number from 1, and give the input that many 'channels'");
    }
    chosen.push_back(static_cast<Index>(number) - 1);
  }
  return chosen;
}

/// Passing over one of these in silence would give another sound than the file's.
void refuse_if_command(const std::string& word) {
  if (word == "graphiceq") throw Error("'GraphicEQ' is not supported", "use AutoEq's ParametricEQ.txt");
  for (const std::string_view other :
       {"convolution", "copy", "delay", "eval", "if", "include", "vstplugin", "loudnesscorrection"}) {
    if (word == other) {
      throw Error(fmt::format("the command '{}' is not supported", word),
                  "remove it, and use nodes such as 'fir', 'mix', 'delay' or a second 'equalizer'");
    }
  }
}

}  // namespace

CountedVector<EqualizerBand> read_apo_text(std::string_view text, double rate, Index channels) {
  CountedVector<EqualizerBand> bands;
  CountedVector<Index> chosen;
  bool has_commands = false;
  for (Index number = 1; !text.empty(); ++number) {
    // A carriage return ends a line too, but only a line feed is counted.
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    spend_work(16 * cost::kObject + static_cast<double>(end));
    const Words words = words_of(text.substr(0, end + 1));
    const auto colon = std::find(words.begin(), words.end(), ":");
    at_place(fmt::format("line {}", number), [&] {
      if (colon == words.end()) {
        const bool is_filter = std::find(words.begin(), words.end(), "fc") != words.end();
        if (is_filter || (!words.empty() && words[0] == "preamp"))
          throw Error("the line has no colon", "begin it with 'Filter:' or 'Preamp:'");
        return;
      }
      const Words rest(colon + 1, words.end());
      refuse_if_command(words[0]);
      if (words[0] == "channel") chosen = read_channel_choice(rest, channels);
      if (words[0] != "preamp" && !words[0].starts_with("filter")) return;
      has_commands = true;
      const auto section = words[0] == "preamp" ? read_preamp(rest) : FilterLine(rest, rate).section();
      if (section) bands.push_back({*section, chosen});
    });
    if (text[end] == '\r') --number;
    text.remove_prefix(end + 1);
  }
  if (!has_commands)
    throw Error("it has no 'Filter' or 'Preamp' line",
                "give Equalizer APO's text, such as AutoEq's ParametricEQ.txt");
  return bands;
}

}  // namespace pl
