// The part of json_values.h that turns text into values. The library's own builder takes quadratic time on
// long lists and large objects, and has no bounds.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/json/json_values.h"
#include "engine/limits.h"

namespace pl {
namespace {

class Builder final : public Json::json_sax_t {
 public:
  Json result() && { return std::move(open_.front().values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close().values); }

  bool start_object(std::size_t /*size*/) override {
    check_limit(Limit::Nodes, ++open_.back().objects, "one list");
    return open();
  }

  bool key(string_t& key) override {
    Container& object = open_.back();
    const auto [stored, is_new] = object.keys.insert(key);
    if (!is_new)
      throw Error(fmt::format("the key '{}' appears twice in one object", key), "remove one of them");
    object.order.push_back(&*stored);
    // Each look-up goes through the keys in turn.
    spend_work(static_cast<double>(object.order.size()));
    return true;
  }

  bool end_object() override {
    Container closed = close();
    Json::object_t object;
    object.reserve(closed.order.size());
    for (std::size_t i = 0; i < closed.order.size(); ++i)
      object.emplace_back(*closed.order[i], std::move(closed.values[i]));
    return add(std::move(object));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    const std::string_view cause = message.substr(message.find("] ") + 2, 240);
    if (cause.find("end of input") != std::string_view::npos ||
        cause.find("missing closing quote") != std::string_view::npos) {
      throw Error(fmt::format("the JSON ends too soon ({})", cause),
                  "the file may be truncated, so save or copy it again");
    }
    throw Error(fmt::format("this is not valid JSON ({})", cause),
                "check the commas, quotes and brackets there, and that the file is saved as UTF-8");
  }

 private:
  struct Container {
    Json::array_t values;
    std::set<std::string> keys;
    std::vector<const std::string*> order;
    int objects = 0;
  };

  bool open() {
    check_limit(Limit::Nesting, static_cast<double>(open_.size()), "the JSON");
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }

  /// The first holds the whole document.
  std::vector<Container> open_{1};
};

/// A mark comes before each value, so counting them bounds the cost before any of it is paid.
void spend_on_values(std::string_view text) {
  const auto count = [&](char mark) {
    return static_cast<double>(std::count(text.begin(), text.end(), mark));
  };
  const double marks = count(',') + count(':') + count('[') + count('{');
  // A value is held in a list that doubles as it grows, and then once more in its parent. A string has a
  // header between its two quotes, and its letters are held by the lexer too.
  spend_memory(3 * sizeof(Json) * marks + sizeof(std::string) * count('"') / 2 +
               2 * static_cast<double>(text.size()));
  spend_work(marks * cost::kObject + static_cast<double>(text.size()));
}

}  // namespace

Json parse_json(std::string_view text) {
  spend_on_values(text);
  Builder builder;
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return std::move(builder).result();
}

}  // namespace pl
